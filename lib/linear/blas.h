/* The few BLAS calls that act on one rank's own arrays. Matrices are column-major. */
#ifndef SF_LINEAR_BLAS_H
#define SF_LINEAR_BLAS_H

#include <stddef.h>

/* For calls outside a parallel region. More than one thread changes the rounding. */
void sf_blas_use_threads(size_t count);

/* C[m × n] += AᵀB, for A[k × m] and B[k × n] with one stride. */
void sf_blas_add_products(size_t m, size_t n, size_t k, const double *a, const double *b,
                          size_t stride, double *c, size_t c_stride);

/* B[m × n] = B·R⁻¹, for an upper triangular R[n × n]. */
void sf_blas_divide_right(size_t m, size_t n, const double *r, double *b, size_t stride);

#endif
