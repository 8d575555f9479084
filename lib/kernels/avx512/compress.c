#include <immintrin.h>

#include "kernels/sets.h"

/* Each store is of a whole register, of which the next overwrites the rest. */

size_t sf_choose_avx512(const double *conditions, size_t padded, uint8_t *mask, uint16_t *rows)
{
    __m256i numbers = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    size_t count = 0;
    for (size_t first = 0; first < padded; first += SF_LANES) {
        const __mmask8 bits = _mm512_cmp_pd_mask(_mm512_loadu_pd(conditions + first),
                                                 _mm512_setzero_pd(), _CMP_GT_OQ);
        _mm_storeu_si128((void *)(rows + count),
                         _mm256_cvtepi32_epi16(_mm256_maskz_compress_epi32(bits, numbers)));
        numbers = _mm256_add_epi32(numbers, _mm256_set1_epi32(SF_LANES));
        mask[first / SF_LANES] = bits;
        count += (size_t)__builtin_popcount(bits);
    }
    return count;
}

void sf_compress_avx512(const double *values, const uint8_t *mask, size_t padded, double *chosen)
{
    for (size_t first = 0; first < padded; first += SF_LANES) {
        const __mmask8 bits = mask[first / SF_LANES];
        _mm512_storeu_pd(chosen, _mm512_maskz_compress_pd(bits, _mm512_loadu_pd(values + first)));
        chosen += __builtin_popcount(bits);
    }
}
