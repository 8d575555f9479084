/* A linear model's results as its sets of coefficients. Nothing here is collective. */
#ifndef SF_SHOW_FITS_H
#define SF_SHOW_FITS_H

#include "show/results.h"

/* One set: a target's, or one class's of a multinomial model. */
typedef struct {
    const char *name;
    sf_view whole;        /* for what all sets share */
    sf_view target;       /* for the measures of the fit */
    sf_view coefficients; /* for whatever has an entry for each feature, and the intercept's */
    const char *family, *link;
    bool has_intercept; /* of its own, and not among fixed effects */
    bool is_tested;     /* it has standard errors */
    bool is_least_squares;
    const char *penalty; /* the dataset that has it: "ridge" or "lambda" */
} sf_linear_fit;

/* Of the sets in /linear. */
size_t sf_linear_fit_count(const sf_record *results, sf_error *error);
sf_linear_fit sf_linear_fit_at(const sf_record *results, size_t index, sf_error *error);

/* All but the estimate are NaN where the fit has no tests. */
typedef struct {
    const char *name;
    double estimate, std_error, t_value, p_value, low, high;
} sf_coefficient;

/* The intercept first, if there is one. The caller frees them. */
sf_coefficient *sf_linear_coefficients(const sf_linear_fit *fit, size_t *count);

/* The penalties that were tried. Arrays are [count], and all but the first may be null. */
typedef struct {
    const char *title; /* "Ridge" or "Elastic net" */
    size_t count;
    const double *penalties, *freedoms, *training, *scores, *errors;
    const char *training_metric, *metric, *criterion;
    double chosen;
} sf_linear_path;
sf_linear_path sf_linear_path_of(const sf_linear_fit *fit);

/* Of least squares: the rows less the parameters. */
double sf_residual_freedom(const sf_linear_fit *fit);

/* "z" where the dispersion is fixed, and else "t". */
const char *sf_statistic_name(const sf_linear_fit *fit);

/* Whether a member of a group of scores, such as /trees/validation, is a score of the model. */
bool sf_is_score(const sf_record *member);

/* The mean of the folds' scores, and its standard error. */
typedef struct {
    double mean, error;
    size_t count;
} sf_fold_scores;
sf_fold_scores sf_fold_scores_of(sf_view cv, const char *metric);

#endif
