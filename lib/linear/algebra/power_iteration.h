/* The norm of a matrix that is known only by what it does. */
#ifndef SF_LINEAR_ALGEBRA_POWER_ITERATION_H
#define SF_LINEAR_ALGEBRA_POWER_ITERATION_H

#include <stddef.h>

/* Replaces a vector by a matrix times it. */
typedef void sf_operator(const void *context, double *vector);

/* ‖A‖₂ from below, where `square` is AᵀA or A·Aᵀ; 1 if that is empty or 0. It is collective if
 * `square` is. */
double sf_estimate_norm(sf_operator *square, const void *context, size_t order);

#endif
