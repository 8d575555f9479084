/* The residuals of a linear model in a tile, with twice a double's precision. Not collective. */
#ifndef SF_LINEAR_RESIDUALS_H
#define SF_LINEAR_RESIDUALS_H

#include "core/sums.h"
#include "model/linear/terms.h"

/* Its residual is Σ targets·y − intercept − Σ coefficients·x. */
typedef struct {
    const double *targets;      /* [design.target_count] */
    const double *coefficients; /* [design.count] */
    double intercept;
} sf_residual_model;

/* Sets high + low to the residuals. Arrays are [padded]. `used` is 1 in the rows that count, and 0
 * in the others, whose residuals are then 0; if it is null, those may be anything. */
void sf_find_residuals(const sf_kernels *kernels, const sf_linear_terms *terms,
                       sf_residual_model model, const sf_tile *tile, const double *used,
                       double *high, double *low);

/* Adds Σx·(high + low) over the used rows to `sums`, from `first`: for each design column, and then
 * for the ones. */
void sf_dot_columns(const sf_kernels *kernels, const sf_linear_terms *terms, const sf_tile *tile,
                    const double *used, const double *high, const double *low, sf_sums *sums,
                    size_t first);

#endif
