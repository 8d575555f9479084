#include <immintrin.h>

#include "kernels/generic/moments.h"
#include "kernels/sets.h"

typedef struct {
    double magnitude[SF_LANES], power[4][SF_LANES], min[SF_LANES], max[SF_LANES];
    int64_t zeros[SF_LANES];
} lanes;

/* Four lanes at a time, since all eight would not fit the registers. */
static inline void add_half(const double *values, size_t padded, __m256d shift, size_t first,
                            lanes *all)
{
    __m256d magnitude = {0}, power[4] = {0};
    __m256d min = _mm256_set1_pd(INFINITY), max = _mm256_set1_pd(-INFINITY);
    __m256i zeros = {0};
    for (size_t r = first; r < padded; r += SF_LANES) {
        const __m256d x = _mm256_loadu_pd(values + r), d = x - shift, square = d * d,
                      size = _mm256_andnot_pd(_mm256_set1_pd(-0.0), x);
        magnitude += size;
        power[0] += d;
        power[1] += square;
        power[2] += square * d;
        power[3] += square * square;
        min = _mm256_min_pd(x, min);
        max = _mm256_max_pd(x, max);
        zeros -= _mm256_cmpeq_epi64(_mm256_castpd_si256(size), _mm256_setzero_si256());
    }
    _mm256_storeu_pd(all->magnitude + first, magnitude);
    for (size_t k = 0; k < 4; k++) _mm256_storeu_pd(all->power[k] + first, power[k]);
    _mm256_storeu_pd(all->min + first, min);
    _mm256_storeu_pd(all->max + first, max);
    _mm256_storeu_si256((void *)(all->zeros + first), zeros);
}

/* Counts on no value being missing; Σ|x| shows if one was. */
sf_moments sf_moments_avx2(const double *values, size_t padded, double shift)
{
    lanes all;
    for (size_t first = 0; first < SF_LANES; first += 4) {
        add_half(values, padded, _mm256_set1_pd(shift), first, &all);
        const double *sums = all.magnitude + first;
        if (isnan(sums[0] + sums[1] + sums[2] + sums[3]))
            return generic_moments(values, padded, shift);
    }
    sf_moments moments = {.count = (double)padded,
                          .weight = (double)padded,
                          .min = INFINITY,
                          .max = -INFINITY,
                          .magnitude_sum = sum_lanes(all.magnitude)};
    for (size_t k = 0; k < 4; k++) moments.power[k] = sum_lanes(all.power[k]);
    for (size_t lane = 0; lane < SF_LANES; lane++) {
        moments.zeros += (double)all.zeros[lane];
        if (all.min[lane] < moments.min) moments.min = all.min[lane];
        if (all.max[lane] > moments.max) moments.max = all.max[lane];
    }
    return moments;
}
