/* What a pass finds at the point that a fit is trying. Nothing here is collective. */
#ifndef SF_LINEAR_GLM_STEPS_MEASUREMENT_H
#define SF_LINEAR_GLM_STEPS_MEASUREMENT_H

#include "linear/glm/rows/block_sums.h"
#include "linear/glm/rows/products.h"
#include "linear/glm/steps/newton.h"
#include "linear/glm/steps/stepper.h"
#include "model/linear/likelihood.h"

typedef struct {
    sf_glm_point point;
    const double *step;  /* [parameters] whose moves are wanted, or null */
    double share;        /* of that step, which led to the point */
    bool is_constant;    /* only the intercept's gradient is wanted */
    bool sums_alpha;     /* for a negative binomial */
    double seed_mean;    /* for sf_newton_seed; or NaN */
    sf_stepper *stepper; /* folds the weighed rows too; or null */
} sf_measurement_plan;

typedef struct {
    const sf_glm *glm;
    size_t fit;
    sf_measurement_plan plan;
    sf_block_sums sums;
} sf_measurement;

sf_measurement sf_measurement_create(const sf_glm *glm, size_t fit);
void sf_measurement_free(sf_measurement *measurement);

/* Threads may call this at once. */
void sf_measurement_fold(sf_measurement *self, const sf_glm_batch *batch, sf_workspace *space);

typedef struct {
    double deviance; /* infinite if any sum is not finite */
    double information;
    double *gradient; /* [parameters], for the caller to free */
    sf_moves moves;
    sf_dispersion_sums alpha;
} sf_measured;

/* Reads the merged sums, and empties them. */
sf_measured sf_measurement_take(sf_measurement *self);

/* After the merge, and before it is taken. Whether every row had a mean and a curvature. */
bool sf_measurement_is_finite(const sf_measurement *measurement);

#endif
