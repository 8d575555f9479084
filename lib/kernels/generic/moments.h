#ifndef SF_KERNELS_GENERIC_MOMENTS_H
#define SF_KERNELS_GENERIC_MOMENTS_H

#include <math.h>

#include "kernels/generic/lanes.h"

SF_SPECIALISED sf_moments sum_moments(const double *values, const double *weights, bool weighted,
                                      size_t padded, double shift)
{
    double count[SF_LANES] = {0}, zeros[SF_LANES] = {0}, magnitude[SF_LANES] = {0};
    double first[SF_LANES] = {0}, second[SF_LANES] = {0}, third[SF_LANES] = {0};
    double fourth[SF_LANES] = {0}, weight[SF_LANES] = {0}, min[SF_LANES], max[SF_LANES];
    for (size_t lane = 0; lane < SF_LANES; lane++) min[lane] = INFINITY, max[lane] = -INFINITY;

    for (size_t r = 0; r < padded; r += SF_LANES) {
#pragma omp simd
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            const double given = weighted ? weights[r + lane] : 1, value = values[r + lane];
            const double x = given > 0 ? value : NAN, w = weighted && isnan(x) ? 0 : given;
            const double d = isnan(x) ? 0 : x - shift, square = d * d;
            count[lane] += isnan(x) ? 0 : 1;
            weight[lane] += w;
            zeros[lane] += x == 0 ? 1 : 0;
            magnitude[lane] += isnan(x) ? 0 : w * fabs(x);
            min[lane] = x < min[lane] ? x : min[lane];
            max[lane] = x > max[lane] ? x : max[lane];
            first[lane] += w * d;
            second[lane] += w * square;
            third[lane] += w * square * d;
            fourth[lane] += w * square * square;
        }
    }

    sf_moments moments = {
        .count = sum_lanes(count),
        .zeros = sum_lanes(zeros),
        .min = INFINITY,
        .max = -INFINITY,
        .magnitude_sum = sum_lanes(magnitude),
        .power = {sum_lanes(first), sum_lanes(second), sum_lanes(third), sum_lanes(fourth)},
        .weight = sum_lanes(weighted ? weight : count),
    };
    for (size_t lane = 0; lane < SF_LANES; lane++) {
        if (min[lane] < moments.min) moments.min = min[lane];
        if (max[lane] > moments.max) moments.max = max[lane];
    }
    return moments;
}

static inline sf_moments generic_moments(const double *values, size_t padded, double shift)
{
    return sum_moments(values, NULL, false, padded, shift);
}

static inline sf_moments generic_weighted_moments(const double *values, const double *weights,
                                                  size_t padded, double shift)
{
    return sum_moments(values, weights, true, padded, shift);
}

#endif
