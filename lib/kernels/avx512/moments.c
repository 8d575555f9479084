#include <immintrin.h>

#include "kernels/generic/lanes.h"
#include "kernels/sets.h"

static inline double sum_of(__m512d sums)
{
    double lanes[SF_LANES];
    _mm512_storeu_pd(lanes, sums);
    return sum_lanes(lanes);
}

/* The masks leave out missing values at no cost, and the idle scalar units count their bits. */
SF_SPECIALISED sf_moments sum_moments(const double *values, const double *weights, bool weighted,
                                      size_t padded, double shift)
{
    const __m512d zero = _mm512_setzero_pd(), centre = _mm512_set1_pd(shift);
    __m512d min = _mm512_set1_pd(INFINITY), max = _mm512_set1_pd(-INFINITY);
    __m512d weight = zero, magnitude = zero, power[4] = {0};
    int64_t count = 0, zeros = 0;
    for (size_t r = 0; r < padded; r += SF_LANES) {
        const __m512d x = _mm512_loadu_pd(values + r);
        __m512d w = weighted ? _mm512_loadu_pd(weights + r) : _mm512_set1_pd(1);
        const __mmask8 counted = weighted ? _mm512_cmp_pd_mask(w, zero, _CMP_GT_OQ) : 0xff;
        const __mmask8 known = _mm512_mask_cmp_pd_mask(counted, x, x, _CMP_ORD_Q);
        count += __builtin_popcount(known);
        zeros += __builtin_popcount(_mm512_mask_cmp_pd_mask(counted, x, zero, _CMP_EQ_OQ));
        min = _mm512_mask_min_pd(min, counted, x, min);
        max = _mm512_mask_max_pd(max, counted, x, max);
        if (weighted) w = _mm512_maskz_mov_pd(known, w);
        const __m512d d = _mm512_maskz_sub_pd(known, x, centre), square = d * d;
        weight += w;
        magnitude += w * _mm512_maskz_andnot_pd(known, _mm512_set1_pd(-0.0), x);
        power[0] += w * d;
        power[1] += w * square;
        power[2] += w * square * d;
        power[3] += w * square * square;
    }
    sf_moments moments = {.count = (double)count,
                          .zeros = (double)zeros,
                          .min = INFINITY,
                          .max = -INFINITY,
                          .magnitude_sum = sum_of(magnitude),
                          .weight = weighted ? sum_of(weight) : (double)count};
    for (size_t k = 0; k < 4; k++) moments.power[k] = sum_of(power[k]);
    for (size_t lane = 0; lane < SF_LANES; lane++) {
        moments.min = min[lane] < moments.min ? min[lane] : moments.min;
        moments.max = max[lane] > moments.max ? max[lane] : moments.max;
    }
    return moments;
}

sf_moments sf_moments_avx512(const double *values, size_t padded, double shift)
{
    return sum_moments(values, NULL, false, padded, shift);
}

sf_moments sf_weighted_moments_avx512(const double *values, const double *weights, size_t padded,
                                      double shift)
{
    return sum_moments(values, weights, true, padded, shift);
}
