#include "linear/algebra/power_iteration.h"

#include <math.h>
#include <stdlib.h>

#include "core/bits.h"
#include "core/memory.h"

/* Returns the length that it had. */
static double normalise(double *vector, size_t count)
{
    double length = 0;
    for (size_t i = 0; i < count; i++) length = hypot(length, vector[i]);
    for (size_t i = 0; i < count; i++) vector[i] /= length;
    return length;
}

/* From a fixed random vector. */
double sf_estimate_norm(sf_operator *square, const void *context, size_t order)
{
    enum { STEPS = 4 };
    double *vector = sf_alloc(order, sizeof *vector);
    for (size_t i = 0; i < order; i++) vector[i] = sf_random_uniform(0, i) - 0.5;
    double growth = normalise(vector, order);
    for (int step = 0; step < STEPS && growth != 0; step++) {
        square(context, vector);
        growth = normalise(vector, order);
    }
    free(vector);
    return isnan(growth) ? INFINITY : growth == 0 ? 1 : sqrt(growth);
}
