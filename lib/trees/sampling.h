/* Minimal-variance sampling (Ibragimov and Gusev, 2019): a tree takes each row with a chance in
 * proportion to √(g² + λh²), up to 1, and divides the row's g and h by that chance. So every sum
 * over the sample is on average that over all rows. */
#ifndef SF_TREES_SAMPLING_H
#define SF_TREES_SAMPLING_H

#include "kernels/kernels.h"
#include "runtime/team.h"

/* Not collective. All of a sample but its threshold, for a `share` of so many training `rows`.
 * `means` are those of |g| and h, as the floats hold them. */
sf_gradient_sample sf_gradient_sample_begin(uint64_t key, sf_scale means, double rows,
                                            double share);

/* Not collective. Adds the rows that are in the survey to `counts`, [SF_SIZE_CLASSES]. */
void sf_gradient_sample_survey(sf_gradient_sample sample, sf_gradient_rows rows, int64_t *counts);

/* Collective. From each rank's `counts`, which it overwrites, sets the threshold at which the
 * chances come to `share` on average. */
void sf_gradient_sample_settle(sf_gradient_sample *sample, const sf_team *team, int64_t *counts,
                               double share);

/* Not collective. The most to which reweighting raises a float gradient, and a hessian. */
sf_scale sf_gradient_sample_ceiling(sf_gradient_sample sample);

#endif
