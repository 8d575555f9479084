/* AᵀA by our own vector kernels, since a BLAS that is older than the processor does not use its
 * widest instructions. Not collective. */
#ifndef SF_LINEAR_ALGEBRA_PANEL_PRODUCTS_H
#define SF_LINEAR_ALGEBRA_PANEL_PRODUCTS_H

#include "kernels/kernels.h"

/* Any BLAS beats the portable kernels. */
bool sf_panels_beat_blas(const sf_kernels *kernels);

/* Like sf_blas_add_products. `space` is [k][n rounded up to SF_PANEL], and aligned. */
void sf_add_panel_products(const sf_kernels *kernels, size_t threads, size_t k, size_t n,
                           const double *a, size_t stride, double *space, double *c);

#endif
