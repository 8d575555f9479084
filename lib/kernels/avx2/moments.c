#include <immintrin.h>

#include "kernels/generic/lanes.h"
#include "kernels/sets.h"

/* Four lanes, since all eight would not fit the registers. */
typedef struct {
    __m256d magnitude, power[4], min, max;
    __m256i zeros, missing;
} half_sums;

SF_SPECIALISED void add_four(half_sums *sums, __m256d x, __m256d shift, bool complete)
{
    const __m256d missing = complete ? _mm256_setzero_pd() : _mm256_cmp_pd(x, x, _CMP_UNORD_Q);
    const __m256d size = _mm256_andnot_pd(_mm256_set1_pd(-0.0), x);
    const __m256d distance = _mm256_sub_pd(x, shift);
    const __m256d d = complete ? distance : _mm256_andnot_pd(missing, distance), square = d * d;
    sums->magnitude += complete ? size : _mm256_andnot_pd(missing, size);
    sums->power[0] += d;
    sums->power[1] += square;
    sums->power[2] += square * d;
    sums->power[3] += square * square;
    sums->min = _mm256_min_pd(x, sums->min);
    sums->max = _mm256_max_pd(x, sums->max);
    sums->zeros -= _mm256_cmpeq_epi64(_mm256_castpd_si256(size), _mm256_setzero_si256());
    sums->missing -= _mm256_castpd_si256(missing);
}

/* Counts on no value being missing before the row `known`, as Σ|x| then shows. */
static half_sums sum_half(const double *values, size_t known, size_t padded, double shift)
{
    half_sums sums = {.min = _mm256_set1_pd(INFINITY), .max = _mm256_set1_pd(-INFINITY)};
    size_t r = 0;
    for (; r < known; r += SF_LANES)
        add_four(&sums, _mm256_loadu_pd(values + r), _mm256_set1_pd(shift), true);
    for (; r < padded; r += SF_LANES)
        add_four(&sums, _mm256_loadu_pd(values + r), _mm256_set1_pd(shift), false);
    return sums;
}

static double sum_halves(__m256d first, __m256d second)
{
    double lanes[SF_LANES];
    _mm256_storeu_pd(lanes, first);
    _mm256_storeu_pd(lanes + 4, second);
    return sum_lanes(lanes);
}

/* The last lanes are not counted on, since they hold the padding. */
sf_moments sf_moments_avx2(const double *values, size_t padded, double shift)
{
    size_t known = padded > SF_LANES ? padded - SF_LANES : 0;
    half_sums halves[2];
    sf_moments moments = {.count = (double)padded, .min = INFINITY, .max = -INFINITY};
    for (size_t h = 0; h < 2; h++) {
        half_sums *own = &halves[h];
        *own = sum_half(values + 4 * h, known, padded, shift);
        if (isnan(sum_halves(own->magnitude, own->magnitude))) {
            known = 0;
            *own = sum_half(values + 4 * h, known, padded, shift);
        }
        for (int lane = 0; lane < 4; lane++) {
            moments.count -= (double)own->missing[lane];
            moments.zeros += (double)own->zeros[lane];
            moments.min = own->min[lane] < moments.min ? own->min[lane] : moments.min;
            moments.max = own->max[lane] > moments.max ? own->max[lane] : moments.max;
        }
    }
    moments.weight = moments.count;
    moments.magnitude_sum = sum_halves(halves[0].magnitude, halves[1].magnitude);
    for (size_t k = 0; k < 4; k++)
        moments.power[k] = sum_halves(halves[0].power[k], halves[1].power[k]);
    return moments;
}
