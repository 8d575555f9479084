#include <immintrin.h>

#include "kernels/generic/partition.h"
#include "kernels/sets.h"

enum { GROUP = 16, RUN = 512, PREFETCH_ROWS = 256 };

/* Sixteen rows. */
typedef struct {
    __m512i indices, low_gradients, high_gradients;
} row_group;

static inline size_t count_bits(unsigned mask)
{
    return (size_t)__builtin_popcount(mask);
}

/* Packs the chosen rows in registers and then stores whole ones, of which the next call overwrites
 * the rest: compressing and masked stores are slow on AMD. */
static inline size_t append(const row_group *rows, __mmask16 chosen, uint16_t *indices,
                            sf_gradient *gradients)
{
    _mm256_storeu_si256((void *)indices,
                        _mm512_cvtepi32_epi16(_mm512_maskz_compress_epi32(chosen, rows->indices)));
    _mm512_storeu_si512(gradients,
                        _mm512_maskz_compress_epi64((__mmask8)chosen, rows->low_gradients));
    _mm512_storeu_si512(gradients + count_bits(chosen & 0xffU),
                        _mm512_maskz_compress_epi64((__mmask8)(chosen >> 8), rows->high_gradients));
    return count_bits(chosen);
}

/* Plain loads keep more cache misses in flight than the gather instruction does. `volatile` stops
 * the compiler from assembling the bytes in a vector, which would chain the loads. */
static inline void fetch_bins(const uint8_t *column, const uint16_t *indices,
                              const sf_gradient *gradients, size_t count, volatile uint8_t *bins)
{
    for (size_t i = 0; i < count; i += 8) {
        __builtin_prefetch(gradients + i + PREFETCH_ROWS);
        __builtin_prefetch(indices + i + PREFETCH_ROWS);
#pragma GCC unroll 8
        for (size_t k = i; k < i + 8; k++) bins[k] = column[indices[k]];
    }
}

static inline __mmask16 test_bins(__m512i set, const uint8_t *bins)
{
    const __m512i wide = _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)bins));
    const __m512i words = _mm512_permutexvar_epi32(_mm512_srli_epi32(wide, 5), set);
    return _mm512_test_epi32_mask(_mm512_rorv_epi32(words, wide), _mm512_set1_epi32(1));
}

size_t sf_partition_avx512(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                           uint16_t *indices, sf_gradient *gradients, uint16_t *spare_indices,
                           sf_gradient *spare_gradients)
{
    const __m512i set = _mm512_castsi256_si512(_mm256_loadu_si256((const void *)goes_left));
    const size_t whole = count / GROUP * GROUP;
    size_t left = 0, right = 0;
    for (size_t first = 0; first < whole; first += RUN) {
        const size_t run = whole - first < RUN ? whole - first : RUN;
        uint8_t bins[RUN];
        fetch_bins(column, indices + first, gradients + first, run, bins);
        for (size_t i = first; i < first + run; i += GROUP) {
            const row_group rows = {
                _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)(indices + i))),
                _mm512_loadu_si512(gradients + i), _mm512_loadu_si512(gradients + i + 8)};
            const __mmask16 to_left = test_bins(set, bins + i - first);
            left += append(&rows, to_left, indices + left, gradients + left);
            right +=
                append(&rows, (__mmask16)~to_left, spare_indices + right, spare_gradients + right);
        }
    }
    return finish_partition(column, goes_left, whole, left, count, indices, gradients,
                            spare_indices, spare_gradients);
}
