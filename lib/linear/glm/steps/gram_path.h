/* The elastic net for least squares, from one Gram matrix for each part of the folds. Those give
 * every fit's path and its scores, with no further pass. Functions are collective unless they say
 * otherwise. */
#ifndef SF_LINEAR_GLM_STEPS_GRAM_PATH_H
#define SF_LINEAR_GLM_STEPS_GRAM_PATH_H

#include "linear/glm/choice.h"

typedef struct sf_gram_path sf_gram_path;

/* Not collective. Whether it serves a model with so many columns, and so many without levels.
 * `design` is null until the levels are known. */
bool sf_gram_path_serves(const sf_linear_settings *settings, sf_distribution distribution,
                         const sf_design *design, size_t columns, size_t dense);

sf_gram_path *sf_gram_path_create(sf_glm *glm);
void sf_gram_path_destroy(sf_gram_path *self); /* accepts null */

/* Not collective; threads may call it at once. */
void sf_gram_path_fold(sf_gram_path *self, const sf_glm_batch *batch, sf_workspace *space);

void sf_gram_path_merge(sf_gram_path *self);

/* After the pass. Sets the centres, all of the path, the choice's sums if there are folds, and
 * `constant`, [parameters]. */
sf_status sf_gram_path_solve(sf_gram_path *self, int64_t rows, sf_glm_path *path, sf_choice *choice,
                             double *constant, sf_error *error);

void sf_gram_path_save(const sf_gram_path *self, sf_record *state);
sf_status sf_gram_path_restore(sf_gram_path *self, const sf_record *state, sf_error *error);

#endif
