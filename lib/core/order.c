#include "core/order.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

static int compare_magnitudes(const void *a, const void *b, void *context)
{
    const double *values = context;
    const size_t i = *(const size_t *)a, j = *(const size_t *)b;
    const double x = isnan(values[i]) ? -1 : fabs(values[i]),
                 y = isnan(values[j]) ? -1 : fabs(values[j]);
    return x != y ? (x < y) - (x > y) : (i > j) - (i < j);
}

size_t *sf_order_by_magnitude(const double *values, size_t count)
{
    size_t *order = sf_alloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++) order[i] = i;
    qsort_r(order, count, sizeof *order, compare_magnitudes, (void *)values);
    return order;
}
