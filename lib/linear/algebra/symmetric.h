/* A symmetric matrix times a vector, in bits that do not depend on the threads. Not collective. */
#ifndef SF_LINEAR_ALGEBRA_SYMMETRIC_H
#define SF_LINEAR_ALGEBRA_SYMMETRIC_H

#include "kernels/kernels.h"

/* `matrix` is [order][order]. Memory limits the speed, so it reads little more than half of it. */
void sf_symmetric_multiply(const sf_kernels *kernels, size_t threads, size_t order,
                           const double *matrix, const double *vector, double *product);

#endif
