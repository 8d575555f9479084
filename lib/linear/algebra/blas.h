/* The few BLAS calls that act on one rank's own arrays. Matrices are column-major. */
#ifndef SF_LINEAR_ALGEBRA_BLAS_H
#define SF_LINEAR_ALGEBRA_BLAS_H

#include "runtime/team.h"

/* Lets calls outside a parallel region use the rank's threads, or keeps them to one. Threads change
 * the rounding. */
void sf_blas_share(const sf_team *team, bool threaded);

/* The upper triangle of C[n × n] += AᵀA, for A[k × n]. */
void sf_blas_add_products(size_t k, size_t n, const double *a, size_t stride, double *c);

/* B[m × n] = B·R⁻¹, for an upper triangular R[n × n]. */
void sf_blas_divide_right(size_t m, size_t n, const double *r, double *b, size_t stride);

/* C[n × n] = A·B. */
void sf_blas_multiply(size_t n, const double *a, const double *b, double *c);

/* Replaces a symmetric A[n × n] by its inverse. Returns false unless it is positive definite. */
bool sf_lapack_invert(size_t n, double *a);

/* Replaces a symmetric A[n × n] by its eigenvectors. `values` is [n], and rises. Returns false if
 * the iteration fails. */
bool sf_lapack_eigenvectors(size_t n, double *a, double *values);

#endif
