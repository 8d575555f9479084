/* The section [linear] of a job file, and what follows from it. Nothing here is collective. */
#ifndef SF_LINEAR_SETTINGS_H
#define SF_LINEAR_SETTINGS_H

#include "model/linear/family.h"
#include "stage/stage.h"

/* ScaLAPACK counts a rank's entries in 32 bits, and one rank may hold two matrices' worth. */
enum { SF_MAX_MODEL_COLUMNS = 32000 };

/* A multinomial sums a Gram matrix for each pair of classes. */
enum { SF_MAX_LINEAR_CLASSES = 128 };

/* The columns of [linear] cluster, and of [linear] absorb. */
enum { SF_MAX_WAYS = 2, SF_MAX_ABSORBED = 4 };

typedef enum { SF_CLASSICAL_ERRORS, SF_ROBUST_ERRORS, SF_CLUSTERED_ERRORS } sf_errors;

/* The name at `index`, or null past the last. */
const char *sf_errors_name(size_t index);

typedef enum { SF_INCOMPLETE_DROP, SF_INCOMPLETE_MEAN, SF_INCOMPLETE_ERROR } sf_incomplete;

/* {0, 0} leaves the choice to the stage. */
typedef struct {
    int64_t rows, columns;
} sf_grid_shape;

typedef enum { SF_CHOOSE_BEST, SF_CHOOSE_1SE } sf_choosing;

typedef struct {
    sf_numbers given; /* none for `auto` */
    bool is_automatic;
} sf_lambdas;

typedef struct {
    int family, link; /* an sf_family and an sf_link, or −1 for the usual one */
    double power;
    sf_strings terms;
    sf_numbers ridges;
    sf_lambdas lambda;
    double l1_ratio;
    int choose; /* an sf_choosing */
    bool intercept;
    bool standardize, is_standardize_given;
    int incomplete; /* an sf_incomplete */
    int errors;     /* an sf_errors, or −1 for what `cluster` implies */
    sf_strings cluster, absorb;
    sf_grid_shape grid;
    sf_job_facts job; /* of completed settings */
} sf_linear_settings;

extern const sf_setting_table sf_linear_section;

/* Whether the model is more than least squares can give from one Gram matrix. */
bool sf_linear_is_iterated(const sf_linear_settings *settings, const sf_schema *schema);

/* A target with levels is binomial, or multinomial once it is known to have more than two. A
 * negative binomial's α is 0. */
sf_distribution sf_linear_distribution(const sf_linear_settings *settings,
                                       const sf_context *context);

/* For an iterated model: refuses targets, weights and an offset that it cannot take. */
sf_status sf_linear_check_target(const sf_linear_settings *settings, const sf_context *context,
                                 sf_error *error);

/* Refuses a grid of more ranks than the job has. */
sf_status sf_linear_check_grid(const sf_linear_settings *settings, const sf_context *context,
                               sf_error *error);

/* Records that update and merge cannot serve `what`, such as "[linear] lambda". */
sf_status sf_linear_refuse_merging(const char *what, sf_error *error);

static inline bool sf_linear_has_lambda(const sf_linear_settings *settings)
{
    return settings->lambda.is_automatic || settings->lambda.given.count > 0;
}

static inline sf_errors sf_linear_errors(const sf_linear_settings *settings)
{
    if (settings->errors >= 0) return (sf_errors)settings->errors;
    return settings->cluster.count > 0 ? SF_CLUSTERED_ERRORS : SF_CLASSICAL_ERRORS;
}

static inline bool sf_linear_has_sandwich(const sf_linear_settings *settings)
{
    return sf_linear_errors(settings) != SF_CLASSICAL_ERRORS;
}

/* For sf_stage_type: the columns of the clusters, which come first, and of the fixed effects. */
void sf_linear_name_columns(const void *settings, sf_named_columns *named);

/* The values of lambda that are given, or else the ridges; and how many penalties are tried. */
const sf_numbers *sf_linear_penalties(const sf_linear_settings *settings);
size_t sf_linear_penalty_count(const sf_linear_settings *settings);

/* False for one penalty of 0. */
bool sf_linear_is_penalised(const sf_linear_settings *settings);

/* Whether the steps of an iterated model need more than normal equations of the design. */
bool sf_linear_needs_descent(const sf_linear_settings *settings, sf_distribution distribution);

/* Of an iterated model. It has folds unasked, if nothing else would choose its penalty. */
size_t sf_linear_fold_count(const sf_linear_settings *settings);

#endif
