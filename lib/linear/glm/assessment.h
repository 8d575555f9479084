/* The last pass, which measures the chosen model: on its training rows, on any rows that are held
 * out, and on any folds, each with its own solution. Only scoring is collective. */
#ifndef SF_LINEAR_GLM_ASSESSMENT_H
#define SF_LINEAR_GLM_ASSESSMENT_H

#include "linear/glm/rows/block_sums.h"
#include "linear/glm/steps/path.h"
#include "model/conformal.h"

typedef struct {
    const sf_glm_path *path;
    size_t index;           /* of the chosen penalty */
    const double *constant; /* [parameters] the constant model */
    sf_distribution distribution;
    size_t samples; /* the training rows, each fold, and the held-out rows */
    sf_block_sums sums;
    struct sf_ranking *rankings; /* [threads][samples], or null without an AUC */
    sf_score_sketch *sketch;     /* of the scored rows' errors; null without any, and for classes */
} sf_assessment;

/* Whether it keeps a rank for each scored row. A checkpoint does not hold those. */
bool sf_assessment_ranks_rows(sf_distribution distribution, bool scores_rows);

sf_assessment sf_assessment_create(const sf_glm_path *path, size_t index, const double *constant);
void sf_assessment_free(sf_assessment *self); /* accepts {0} */

/* Threads may call this at once. */
void sf_assessment_fold(sf_assessment *self, const sf_glm_batch *batch, sf_workspace *space);

/* Sums over the training rows. */
typedef struct {
    double weight;
    double deviance, null_deviance;
    double squares, squares_about_zero; /* of the residuals; of the target less its offset */
    double pearson;
    double saturated; /* the log-likelihood at a scale of 1, unless it needs the true scale */
} sf_training_sums;

/* These two are of the merged sums. The second writes any `validation` and `cv`,
 * and what calibrates intervals. */
sf_training_sums sf_assessment_training(const sf_assessment *self);
void sf_assessment_score(sf_assessment *self, sf_record *results);

#endif
