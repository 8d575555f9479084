/* One group's generalised linear model, as it lies in the group's state.
 *
 * Each group goes through the phases at its own pace, so one pass may serve several. A pass
 * measures the rows (glm_rows.c), and the group then takes its next step (glm.c). */
#ifndef SF_LINEAR_GROUPED_GLM_STATE_H
#define SF_LINEAR_GROUPED_GLM_STATE_H

#include "linear/glm/steps/newton.h"
#include "linear/grouped/regression.h"

/* Checkpoints store these numbers. */
typedef enum {
    SF_GROUP_SURVEYS,       /* the products of its columns, with the rows' own weights */
    SF_GROUP_ITERATES,      /* Newton's steps */
    SF_GROUP_SEEDS,         /* one step from the targets, if the first point had no means */
    SF_GROUP_FITS_CONSTANT, /* the null model, where there is an offset */
    SF_GROUP_ASSESSES,      /* the solution, on the training and the validation rows */
    SF_GROUP_SATURATES      /* for a likelihood that depends on the dispersion */
} sf_group_phase;

/* Its own frame. Parameters are a coefficient for each design column, and then the intercept of the
 * columns less their centres. */
typedef struct {
    int64_t reason, culprit;
    int64_t used, dropped, iterations;
    int64_t has_base, has_seeded;
    sf_newton newton;
    double mean;                    /* of the target */
    double constant, constant_step; /* the null model's intercept */
    double alpha, scale;
    double arrays[]; /* see below */
} sf_group_glm;

/* Each has a place for every parameter. */
typedef enum {
    SF_CENTRES,
    SF_DEVIATIONS,
    SF_PENALTIES,
    SF_BASE,
    SF_STEP,
    SF_GLM_ARRAYS
} sf_glm_array;

/* Its own sums. Those of the model and of the null model are each a deviance, and then a sum of
 * squared errors. */
enum {
    SF_MODEL_SUMS = 0,
    SF_NULL_SUMS = 2,
    SF_WEIGHT_SUM = 4,
    SF_PEARSON_SUM,
    SF_SATURATED_SUM,
    SF_TRAINING_SUMS,

    /* Before the assessment, these take the place of the null model's. */
    SF_EXPOSURE_SUM = SF_NULL_SUMS,
    SF_SCORE_SUM = SF_NULL_SUMS, /* of α, or of the null model's intercept */
    SF_CURVATURE_SUM,

    /* The validation rows have the first five again, from SF_TRAINING_SUMS, and then these. */
    SF_ENTROPY_SUM = SF_PEARSON_SUM,
    SF_MISTAKE_SUM = SF_SATURATED_SUM
};

static inline sf_group_glm *sf_group_glm_of(const sf_regression *self, void *state)
{
    return (sf_group_glm *)sf_own_frame_of(self, state);
}

static inline double *sf_group_glm_array(const sf_regression *self, void *state, sf_glm_array array)
{
    return sf_group_glm_of(self, state)->arrays + array * (self->frame.terms.design.count + 1);
}

static inline sf_distribution sf_group_distribution(const sf_regression *self,
                                                    const sf_group_glm *glm)
{
    sf_distribution distribution = self->distribution;
    if (distribution.family == SF_NEGATIVE_BINOMIAL) distribution.parameter = glm->alpha;
    return distribution;
}

void sf_group_glm_fold(const sf_regression *self, const sf_batch *batch, uint64_t *states);

#endif
