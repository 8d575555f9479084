#include <immintrin.h>

#include "kernels/generic/trees/walk.h"
#include "kernels/sets.h"

enum { VECTOR = 32 };

static inline __m256i load_run(sf_bin_column column, size_t k, size_t first)
{
    return _mm256_loadu_si256((const void *)(sf_bin_column_run(column, k) + first));
}

/* Moves each byte's bits down, and takes the top one from a comparison. The average of an even
 * number and 0 or 255 does just that. */
static inline __m256i shift_in(__m256i bits, __m256i holds)
{
    return _mm256_avg_epu8(bits, holds);
}

/* Offset by 128, since only signed bytes can be compared. */
static void compare_each_avx2(sf_bin_column column, uint8_t shift, const uint8_t *limits,
                              size_t count, sf_row_mask *masks)
{
    const __m256i offset = _mm256_set1_epi8(-128);
    for (size_t first = 0; first < SF_LABEL_RUN; first += VECTOR) {
        __m256i bins[SF_MASK_RUNS];
        for (size_t k = 0; k < SF_MASK_RUNS; k++)
            bins[k] =
                _mm256_sub_epi8(load_run(column, k, first), _mm256_set1_epi8((char)shift) ^ offset);
        for (size_t i = 0; i < count; i++) {
            const __m256i limit = _mm256_set1_epi8((char)limits[i]) ^ offset;
            __m256i bits = _mm256_cmpgt_epi8(bins[0], limit) & offset;
            for (size_t k = 1; k < SF_MASK_RUNS; k++)
                bits = shift_in(bits, _mm256_cmpgt_epi8(bins[k], limit));
            _mm256_store_si256((void *)(masks[i].bytes + first), bits);
        }
    }
}

void sf_compare_bins_avx2(sf_bin_column column, uint8_t shift, const uint8_t *limits, size_t count,
                          sf_row_mask *masks)
{
    compare_by_digits(compare_each_avx2, column, shift, limits, count, masks);
}

/* A shuffle gives 0 where the index has its top bit, which picks the half of the set. */
static inline __m256i is_outside(__m256i bins, __m256i low, __m256i high)
{
    const __m256i top = _mm256_set1_epi8(-128);
    const __m256i index = (_mm256_srli_epi16(bins, 3) & _mm256_set1_epi8(15)) | (bins & top);
    const __m256i bytes = _mm256_shuffle_epi8(low, index) | _mm256_shuffle_epi8(high, index ^ top);
    const __m256i bit = _mm256_shuffle_epi8(
        _mm256_set1_epi64x((int64_t)UINT64_C(0x8040201008040201)), bins & _mm256_set1_epi8(7));
    return _mm256_cmpeq_epi8(bytes & bit, _mm256_setzero_si256());
}

void sf_look_up_bins_avx2(sf_bin_column column, const sf_bin_set *sets, size_t count,
                          sf_row_mask *masks)
{
    for (size_t first = 0; first < SF_LABEL_RUN; first += VECTOR) {
        __m256i bins[SF_MASK_RUNS];
        for (size_t k = 0; k < SF_MASK_RUNS; k++) bins[k] = load_run(column, k, first);
        for (size_t i = 0; i < count; i++) {
            const __m128i *halves = (const void *)&sets[i];
            const __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128(halves)),
                          high = _mm256_broadcastsi128_si256(_mm_loadu_si128(halves + 1));
            __m256i bits = _mm256_setzero_si256();
#pragma GCC unroll 8
            for (size_t k = 0; k < SF_MASK_RUNS; k++)
                bits = shift_in(bits, is_outside(bins[k], low, high));
            _mm256_store_si256((void *)(masks[i].bytes + first), bits);
        }
    }
}
