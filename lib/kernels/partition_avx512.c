#include <immintrin.h>
#include <string.h>

#include "kernels/sets.h"

/* Sixteen rows. */
typedef struct {
    __m512i indices, low_gradients, high_gradients;
} row_group;

static inline size_t count_bits(unsigned mask)
{
    return (size_t)__builtin_popcount(mask);
}

/* Packs the chosen rows in registers and then stores them: a compressing store is slow on AMD. */
static inline size_t append(const row_group *rows, __mmask16 chosen, uint16_t *indices,
                            sf_gradient *gradients)
{
    const size_t count = count_bits(chosen), low_count = count_bits(chosen & 0xffU);
    _mm256_mask_storeu_epi16(
        indices, (__mmask16)((1U << count) - 1),
        _mm512_cvtepi32_epi16(_mm512_maskz_compress_epi32(chosen, rows->indices)));
    _mm512_mask_storeu_epi64(gradients, (__mmask8)((1U << low_count) - 1),
                             _mm512_maskz_compress_epi64((__mmask8)chosen, rows->low_gradients));
    _mm512_mask_storeu_epi64(
        gradients + low_count, (__mmask8)((1U << (count - low_count)) - 1),
        _mm512_maskz_compress_epi64((__mmask8)(chosen >> 8), rows->high_gradients));
    return count;
}

size_t sf_partition_avx512(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                           uint16_t *indices, sf_gradient *gradients, uint16_t *spare_indices,
                           sf_gradient *spare_gradients)
{
    /* Twice over, so that the bit above a bin's eight, which is another row's, selects nothing new.
     */
    const __m512i set = _mm512_broadcast_i64x4(_mm256_loadu_si256((const void *)goes_left));
    size_t left = 0, right = 0;
    for (size_t i = 0; i < count; i += 16) {
        const __mmask16 live = (__mmask16)(count - i >= 16 ? 0xffff : (1U << (count - i)) - 1);
        const row_group rows = {
            _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(live, indices + i)),
            _mm512_maskz_loadu_epi64((__mmask8)live, gradients + i),
            _mm512_maskz_loadu_epi64((__mmask8)(live >> 8), gradients + i + 8),
        };
        const __m512i bins = _mm512_i32gather_epi32(rows.indices, column, 1);
        const __m512i words = _mm512_permutexvar_epi32(_mm512_srli_epi32(bins, 5), set);
        const __mmask16 to_left =
            _mm512_mask_test_epi32_mask(live, _mm512_rorv_epi32(words, bins), _mm512_set1_epi32(1));
        left += append(&rows, to_left, indices + left, gradients + left);
        right += append(&rows, live & (__mmask16)~to_left, spare_indices + right,
                        spare_gradients + right);
    }
    memcpy(indices + left, spare_indices, right * sizeof *indices);
    memcpy(gradients + left, spare_gradients, right * sizeof *gradients);
    return left;
}
