/* NumPy's thirteen definitions of a quantile, with its float64 arithmetic. Not collective. */
#ifndef SF_QUANTILES_METHODS_H
#define SF_QUANTILES_METHODS_H

#include <stddef.h>

/* The one method that takes weights. */
enum { SF_METHOD_INVERTED_CDF = 0 };

/* Null past the last. */
const char *sf_method_name(size_t method);

/* Where a quantile lies among `count` sorted values, from 0 to count − 1. */
double sf_method_place(size_t method, double count, double probability);

#endif
