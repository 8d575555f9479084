/* The order of numbers that stay where they are. Not collective. */
#ifndef SF_CORE_ORDER_H
#define SF_CORE_ORDER_H

#include <stddef.h>

/* The indices of `values` by falling magnitude, NaN last, for the caller to free. */
size_t *sf_order_by_magnitude(const double *values, size_t count);

#endif
