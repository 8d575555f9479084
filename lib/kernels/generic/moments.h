#ifndef SF_KERNELS_GENERIC_MOMENTS_H
#define SF_KERNELS_GENERIC_MOMENTS_H

#include <math.h>

#include "core/bits.h"
#include "kernels/generic/lanes.h"

/* `value` or 0, by a mask: GCC turns several selects on one condition into a branch, and then
 * leaves the loop scalar. */
static inline double masked(double value, uint64_t mask)
{
    return sf_double_of(sf_bits_of(value) & mask);
}

static inline uint64_t mask_of(bool condition)
{
    return -(uint64_t)condition;
}

/* The value of a row, or NaN if it has no weight. */
SF_SPECIALISED double counted_value(const double *values, const double *weights, bool weighted,
                                    size_t r)
{
    if (!weighted) return values[r];
    return sf_double_of(sf_bits_of(values[r]) | mask_of(!(weights[r] > 0)));
}

SF_SPECIALISED void count_values(const double *values, const double *weights, bool weighted,
                                 size_t padded, sf_moments *moments)
{
    double count[SF_LANES] = {0}, zeros[SF_LANES] = {0}, min[SF_LANES], max[SF_LANES];
    for (size_t lane = 0; lane < SF_LANES; lane++) min[lane] = INFINITY, max[lane] = -INFINITY;
    for (size_t r = 0; r < padded; r += SF_LANES) {
#pragma omp simd
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            const double x = counted_value(values, weights, weighted, r + lane);
            count[lane] += masked(1, mask_of(!isnan(x)));
            zeros[lane] += masked(1, mask_of(x == 0));
            min[lane] = min[lane] > x ? x : min[lane];
            max[lane] = max[lane] < x ? x : max[lane];
        }
    }
    *moments = (sf_moments){
        .count = sum_lanes(count), .zeros = sum_lanes(zeros), .min = INFINITY, .max = -INFINITY};
    for (size_t lane = 0; lane < SF_LANES; lane++) {
        if (min[lane] < moments->min) moments->min = min[lane];
        if (max[lane] > moments->max) moments->max = max[lane];
    }
}

/* With `complete`, no value is missing. */
SF_SPECIALISED sf_moments sum_powers(sf_moments moments, const double *values,
                                     const double *weights, bool weighted, bool complete,
                                     size_t padded, double shift)
{
    double weight[SF_LANES] = {0}, magnitude[SF_LANES] = {0}, power[4][SF_LANES] = {{0}};
    for (size_t r = 0; r < padded; r += SF_LANES) {
#pragma omp simd
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            const double x = counted_value(values, weights, weighted, r + lane);
            const uint64_t known = mask_of(complete || !isnan(x));
            const double w = weighted ? masked(weights[r + lane], known) : 1;
            const double d = masked(x - shift, known), square = d * d;
            weight[lane] += w;
            magnitude[lane] += w * masked(fabs(x), known);
            power[0][lane] += w * d;
            power[1][lane] += w * square;
            power[2][lane] += w * square * d;
            power[3][lane] += w * square * square;
        }
    }
    moments.weight = weighted ? sum_lanes(weight) : moments.count;
    moments.magnitude_sum = sum_lanes(magnitude);
    for (size_t k = 0; k < 4; k++) moments.power[k] = sum_lanes(power[k]);
    return moments;
}

/* Two loops, since the sums of one would not fit in sixteen registers. */
SF_SPECIALISED sf_moments sum_moments(const double *values, const double *weights, bool weighted,
                                      size_t padded, double shift)
{
    sf_moments counts;
    count_values(values, weights, weighted, padded, &counts);
    return !weighted && counts.count == (double)padded
               ? sum_powers(counts, values, NULL, false, true, padded, shift)
               : sum_powers(counts, values, weights, weighted, false, padded, shift);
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
