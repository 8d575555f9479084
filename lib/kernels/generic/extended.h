#ifndef SF_KERNELS_GENERIC_EXTENDED_H
#define SF_KERNELS_GENERIC_EXTENDED_H

#include <math.h>

#include "kernels/generic/lanes.h"

/* high + low += a·b. The errors of the product (by fma) and of the sum (by Knuth's two-sum) go to
 * `low`. */
SF_SPECIALISED void add_product(double a, double b, double *high, double *low)
{
    const double product = a * b, sum = *high + product, moved = sum - *high;
    *low += ((*high - (sum - moved)) + (product - moved)) + fma(a, b, -product);
    *high = sum;
}

static inline void generic_add_multiple(const double *values, double factor, size_t padded,
                                        double *restrict high, double *restrict low)
{
    for (size_t r = 0; r < padded; r++) add_product(values[r], factor, &high[r], &low[r]);
}

SF_SPECIALISED sf_double_double sum_long_lanes(const double *highs, const double *lows)
{
    sf_double_double dot = {0, sum_lanes(lows)};
    for (size_t lane = 0; lane < SF_LANES; lane++) add_product(highs[lane], 1, &dot.high, &dot.low);
    return dot;
}

static inline sf_double_double generic_long_dot(const double *values, const double *high,
                                                const double *low, size_t padded)
{
    double highs[SF_LANES] = {0}, lows[SF_LANES] = {0};
    for (size_t r = 0; r < padded; r += SF_LANES) {
#pragma omp simd
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            add_product(values[r + lane], high[r + lane], &highs[lane], &lows[lane]);
            lows[lane] += values[r + lane] * low[r + lane];
        }
    }
    return sum_long_lanes(highs, lows);
}

static inline sf_double_double generic_pair_dot(const sf_double_double *a,
                                                const sf_double_double *b, size_t padded)
{
    double highs[SF_LANES] = {0}, lows[SF_LANES] = {0};
    for (const sf_double_double *end = a + padded; a < end; a += SF_LANES, b += SF_LANES) {
#pragma omp simd
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            add_product(a[lane].high, b[lane].high, &highs[lane], &lows[lane]);
            lows[lane] += a[lane].high * b[lane].low + a[lane].low * b[lane].high;
        }
    }
    return sum_long_lanes(highs, lows);
}

#endif
