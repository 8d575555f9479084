/* The weighted means and variances of the rows that each fit takes. Only merging is collective. */
#ifndef SF_LINEAR_GLM_ROWS_MOMENTS_H
#define SF_LINEAR_GLM_ROWS_MOMENTS_H

#include "linear/glm/rows/batch.h"
#include "stage/summary.h"

/* These follow the design columns. */
enum {
    SF_MOMENT_OF_RESPONSE, /* the target less the offset */
    SF_MOMENT_OF_TARGET,
    SF_MOMENT_OF_EXPOSURE, /* the offset, or under a log link its exponential */
    SF_MOMENT_OF_CLASSES   /* of a multinomial: the indicator of each */
};

/* The variance of a column that is constant, to the precision of its type, is exactly 0. */
typedef struct {
    double weight;
    double *means, *variances;
} sf_fit_moments;

/* Of zeros. */
sf_fit_moments sf_fit_moments_create(const sf_glm *glm);
void sf_fit_moments_free(sf_fit_moments *moments); /* accepts {0} */

/* Sets to 0 the variances of design columns that are no more than the rounding of their values. */
void sf_fit_moments_clean(const sf_glm *glm, sf_fit_moments *moments);

/* Sums for each part of the folds. */
typedef struct {
    const sf_glm *glm;
    sf_summary summary;
    double **open; /* [threads][parts][2][columns] a block's sums for the columns with levels */
} sf_part_moments;

sf_part_moments sf_part_moments_create(const sf_glm *glm);
void sf_part_moments_free(sf_part_moments *moments); /* accepts {0} */

void sf_part_moments_fold(sf_part_moments *moments, const sf_glm_batch *batch, sf_workspace *space);

/* From the merged summary. */
double sf_part_moments_weight(const sf_part_moments *moments, size_t part);
sf_fit_moments sf_part_moments_of_fit(const sf_part_moments *moments, size_t fit);

/* Refuses a target that leaves the fit nothing to learn, and columns that are too small. */
sf_status sf_fit_moments_check(const sf_glm *glm, const sf_fit_moments *moments, sf_error *error);

/* Sets `parameters` to the best constant model, or near it if there is an offset. */
void sf_constant_model(const sf_glm *glm, const sf_fit_moments *moments, double *parameters);

#endif
