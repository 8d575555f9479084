#ifndef SF_KERNELS_GENERIC_MOMENTS_H
#define SF_KERNELS_GENERIC_MOMENTS_H

#include <math.h>

#include "kernels/generic/lanes.h"

static inline sf_moments generic_moments(const double *values, size_t padded, double shift)
{
    double count[SF_LANES] = {0}, zeros[SF_LANES] = {0}, magnitude[SF_LANES] = {0};
    double first[SF_LANES] = {0}, second[SF_LANES] = {0}, third[SF_LANES] = {0};
    double fourth[SF_LANES] = {0}, min[SF_LANES], max[SF_LANES];
    for (size_t lane = 0; lane < SF_LANES; lane++) min[lane] = INFINITY, max[lane] = -INFINITY;

    for (size_t r = 0; r < padded; r += SF_LANES) {
#pragma omp simd
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            const double x = values[r + lane];
            const double d = isnan(x) ? 0 : x - shift, square = d * d;
            count[lane] += isnan(x) ? 0 : 1;
            zeros[lane] += x == 0 ? 1 : 0;
            magnitude[lane] += isnan(x) ? 0 : fabs(x);
            min[lane] = x < min[lane] ? x : min[lane];
            max[lane] = x > max[lane] ? x : max[lane];
            first[lane] += d;
            second[lane] += square;
            third[lane] += square * d;
            fourth[lane] += square * square;
        }
    }

    sf_moments moments = {
        .count = sum_lanes(count),
        .zeros = sum_lanes(zeros),
        .min = INFINITY,
        .max = -INFINITY,
        .magnitude_sum = sum_lanes(magnitude),
        .power = {sum_lanes(first), sum_lanes(second), sum_lanes(third), sum_lanes(fourth)},
    };
    for (size_t lane = 0; lane < SF_LANES; lane++) {
        if (min[lane] < moments.min) moments.min = min[lane];
        if (max[lane] > moments.max) moments.max = max[lane];
    }
    return moments;
}

#endif
