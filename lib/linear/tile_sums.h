/* What the linear stage sums from a tile in its passes other than for a Gram matrix. Each adds to
 * `sums`, whose number the matching `sum_count` gives. `roots` marks the rows to use. Nothing here
 * is collective.
 */
#ifndef SF_LINEAR_TILE_SUMS_H
#define SF_LINEAR_TILE_SUMS_H

#include "linear/results.h"
#include "model/score_sketch.h"

/* sf_find_residuals for one of the fit's candidates. */
void sf_fit_residuals(const sf_fit *fit, size_t candidate, const sf_tile *tile, const double *used,
                      double *high, double *low);

/* What sf_fit_polish takes, with residuals of twice a double's precision. */
size_t sf_residual_sum_count(const sf_fit *fit);
void sf_fold_residuals(const sf_fit *fit, const sf_rows *rows, const double *roots, sf_sums *sums);

/* The errors of every candidate on the validation rows that can be scored. `sketch` may be null;
 * else it takes their sizes, with a choice for each ridge. */
size_t sf_score_sum_count(const sf_fit *fit);
sf_status sf_fold_scores(const sf_fit *fit, const sf_rows *rows, const double *roots, sf_sums *sums,
                         sf_score_sketch *sketch, sf_error *error);
sf_validation_scores sf_take_scores(const sf_fit *fit, const sf_sums *sums); /* free both arrays */

/* Adds the sizes of the errors that each target has with its own of `ridges`, [targets]. */
void sf_fold_errors(const sf_fit *fit, const size_t *ridges, const sf_rows *rows,
                    const double *roots, sf_score_sketch *sketch);

#endif
