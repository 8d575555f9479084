#include <immintrin.h>

#include "kernels/generic/keys.h"
#include "kernels/sets.h"

void sf_even_bins_avx2(const double *values, size_t count, double first, double width,
                       int32_t inner, int32_t *bins)
{
    const __m256d scale = _mm256_set1_pd(1 / width), origin = _mm256_set1_pd(first - 1),
                  zero = _mm256_setzero_pd(), last = _mm256_set1_pd(inner + 1),
                  nudge = _mm256_set1_pd(-DBL_MIN);
    const __m256d lowest = _mm256_set1_pd(first * width == -INFINITY); /* −∞ reaches that edge */
    const __m128i missing = _mm_set1_epi32(inner + 2);
    const size_t whole = count / 4 * 4;
#pragma GCC unroll 2
    for (size_t r = 0; r < whole; r += 4) {
        /* The product is exact unless it underflows; the nudge then keeps it below zero. */
        const __m256d x = _mm256_loadu_pd(values + r),
                      steps = _mm256_fmadd_pd(
                          x, scale, _mm256_and_pd(_mm256_cmp_pd(x, zero, _CMP_LT_OQ), nudge));
        /* In this order NaN comes through both, and then converts to 2³¹. */
        const __m256d bin = _mm256_min_pd(
            last, _mm256_max_pd(lowest, _mm256_sub_pd(_mm256_floor_pd(steps), origin)));
        _mm_storeu_si128((void *)(bins + r), _mm_min_epu32(_mm256_cvttpd_epi32(bin), missing));
    }
    generic_even_bins(values + whole, count - whole, first, width, inner, bins + whole);
}
