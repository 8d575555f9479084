/* What a model minimises. A new objective is a row here and a loss in kernels/losses.h. */
#ifndef SF_MODEL_OBJECTIVE_H
#define SF_MODEL_OBJECTIVE_H

#include "core/wide.h"
#include "kernels/kernels.h"

enum { SF_MAX_CLASSES = 1024 };

typedef enum {
    SF_ANY_NUMBERS,
    SF_VARIED_NUMBERS, /* not all the same */
    SF_COUNTS,         /* not negative, and not all 0 */
    SF_POSITIVE_NUMBERS,
    SF_TWO_CLASSES, /* the kernel sees 0 and 1 */
    SF_CLASSES      /* the kernel sees their numbers, and each is an output */
} sf_target_kind;

/* The best constant margins. */
typedef enum {
    SF_START_MEAN,
    SF_START_LOG_MEAN,
    SF_START_LOG_ODDS,
    SF_START_LOG_SHARES,
    SF_START_NORMAL,   /* the mean and the logarithm of the deviation: two outputs */
    SF_START_QUANTILE, /* with these two, each leaf is also refitted to its residuals */
    SF_START_HUBER
} sf_start;

/* What is known of the gradients, which decides how few bits they may get. Where they follow the
 * target's scale, the smallest may matter as much as any. */
typedef enum { SF_BOUNDED, SF_UNIT_HESSIAN, SF_ANY_GRADIENTS } sf_gradient_range;

typedef struct {
    const char *name, *metric;
    sf_loss loss;
    sf_target_kind target;
    sf_start start;
    sf_gradient_range range;
    double longest_steps[2]; /* of a leaf, for the first output and for the others; 0 for any */

    /* Turns one row's margins, in place, to the scale of the target; null if they are on it. Where
     * a row has one margin, it takes those of many rows too. */
    void (*respond)(double *row, size_t outputs, double parameter);
} sf_objective;

extern const sf_objective sf_objectives[SF_LOSS_COUNT];

/* The name at `index`, or null past the last. */
const char *sf_objective_name(size_t index);

/* Null if there is none of that name. */
const sf_objective *sf_objective_find(const char *name);

static inline bool sf_objective_has_classes(const sf_objective *objective)
{
    return objective->target == SF_TWO_CLASSES || objective->target == SF_CLASSES;
}

static inline bool sf_objective_refits(const sf_objective *objective)
{
    return objective->start == SF_START_QUANTILE || objective->start == SF_START_HUBER;
}

size_t sf_objective_outputs(const sf_objective *objective, size_t class_count);

/* The metric, from the kernel's Σw·loss and Σw. */
double sf_objective_score(const sf_objective *objective, sf_wide loss, sf_wide weight);

/* A model's response function: all that gives its margins their meaning. */
typedef struct {
    const sf_objective *objective;
    double parameter; /* of the loss */
    size_t outputs;
    const double *alphas; /* [outputs], rising, for several quantiles; else null */
} sf_response;

/* Puts one row's quantiles in order, so that they never cross. */
static inline void sf_sort_quantiles(double *row, size_t count)
{
    for (size_t k = 1; k < count; k++) {
        const double value = row[k];
        size_t place = k;
        for (; place > 0 && row[place - 1] > value; place--) row[place] = row[place - 1];
        row[place] = value;
    }
}

/* From `margins`, [outputs][stride], to `responses`, [count][outputs]. */
static inline void sf_response_apply(sf_response response, const double *margins, size_t stride,
                                     size_t count, double *responses)
{
    if (response.outputs == 1) {
        for (size_t r = 0; r < count; r++) responses[r] = margins[r];
        if (response.objective->respond)
            response.objective->respond(responses, count, response.parameter);
        return;
    }
    for (size_t r = 0; r < count; r++, responses += response.outputs) {
        for (size_t k = 0; k < response.outputs; k++) responses[k] = margins[k * stride + r];
        if (response.alphas) sf_sort_quantiles(responses, response.outputs);
        if (response.objective->respond)
            response.objective->respond(responses, response.outputs, response.parameter);
    }
}

#endif
