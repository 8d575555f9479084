/* The fits of a path: that to all rows, and one for each fold. As many as memory allows are under
 * way together, and share their passes; no result depends on which. Functions are collective unless
 * they say otherwise. */
#ifndef SF_LINEAR_GLM_STEPS_FITS_H
#define SF_LINEAR_GLM_STEPS_FITS_H

#include "linear/glm/steps/iteration.h"

/* All that it points to outlives the fits. */
typedef struct {
    sf_glm_path *path;
    const sf_part_moments *moments;
    const double *constant; /* [parameters] the constant model */
    double alpha;           /* of that model */
    int64_t rows;
} sf_fits_plan;

typedef struct {
    sf_fits_plan plan;
    size_t count, begun;
    sf_iteration **items; /* [count]; null before a fit begins, and after that of a fold ends */
} sf_fits;

/* These two are not collective. */
sf_fits sf_fits_create(sf_fits_plan plan);
void sf_fits_free(sf_fits *fits); /* accepts {0} */

/* Begins those that there is room for. */
sf_status sf_fits_begin(sf_fits *fits, sf_error *error);

/* As for one iteration. */
void sf_fits_fold(const sf_fits *fits, const sf_glm_batch *batch, sf_workspace *space);
void sf_fits_flush(const sf_fits *fits);
void sf_fits_merge(const sf_fits *fits);
sf_status sf_fits_advance(sf_fits *fits, sf_error *error);

/* Not collective. The share of all solutions that are known; they are done at 1. */
double sf_fits_progress(const sf_fits *fits);

void sf_fits_save(const sf_fits *fits, sf_record *state);
sf_status sf_fits_restore(sf_fits *fits, const sf_record *state, sf_error *error);

#endif
