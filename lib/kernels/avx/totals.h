/* The last step of a block of dot products, for both AVX Gram kernels. */
#ifndef SF_KERNELS_AVX_TOTALS_H
#define SF_KERNELS_AVX_TOTALS_H

#include <immintrin.h>

/* totals[k] += the sum of the lanes of sums[k]. */
static inline void add_totals(const __m256d sums[4], double totals[4])
{
    const __m256d ab = _mm256_hadd_pd(sums[0], sums[1]), cd = _mm256_hadd_pd(sums[2], sums[3]);
    const __m256d all =
        _mm256_add_pd(_mm256_permute2f128_pd(ab, cd, 0x20), _mm256_permute2f128_pd(ab, cd, 0x31));
    _mm256_storeu_pd(totals, _mm256_add_pd(_mm256_loadu_pd(totals), all));
}

#endif
