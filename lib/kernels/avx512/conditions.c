#include <immintrin.h>

#include "kernels/generic/trees/walk.h"
#include "kernels/sets.h"

static inline __m512i set_bit(__m512i bits, size_t k, __mmask64 holds)
{
    return _mm512_mask_add_epi8(bits, holds, bits, _mm512_set1_epi8((char)(1 << k)));
}

static void compare_each_avx512(sf_bin_column column, uint8_t shift, const uint8_t *limits,
                                size_t count, sf_row_mask *masks)
{
    __m512i bins[SF_MASK_RUNS];
    for (size_t k = 0; k < SF_MASK_RUNS; k++)
        bins[k] = _mm512_sub_epi8(_mm512_loadu_si512(sf_bin_column_run(column, k)),
                                  _mm512_set1_epi8((char)shift));
    for (size_t i = 0; i < count; i++) {
        const __m512i limit = _mm512_set1_epi8((char)limits[i]);
        __m512i bits = _mm512_setzero_si512();
        for (size_t k = 0; k < SF_MASK_RUNS; k++)
            bits = set_bit(bits, k, _mm512_cmpgt_epu8_mask(bins[k], limit));
        _mm512_store_si512(&masks[i], bits);
    }
}

void sf_compare_bins_avx512(sf_bin_column column, uint8_t shift, const uint8_t *limits,
                            size_t count, sf_row_mask *masks)
{
    compare_by_digits(compare_each_avx512, column, shift, limits, count, masks);
}

/* A shuffle gives 0 where the index has its top bit, which picks the half of the set. */
static inline __mmask64 is_outside(__m512i bins, __m512i low, __m512i high)
{
    const __m512i top = _mm512_set1_epi8(-128);
    const __m512i index = (_mm512_srli_epi16(bins, 3) & _mm512_set1_epi8(15)) | (bins & top);
    const __m512i bytes = _mm512_shuffle_epi8(low, index) | _mm512_shuffle_epi8(high, index ^ top);
    const __m512i bit = _mm512_shuffle_epi8(
        _mm512_set1_epi64((int64_t)UINT64_C(0x8040201008040201)), bins & _mm512_set1_epi8(7));
    return _mm512_testn_epi8_mask(bytes, bit);
}

void sf_look_up_bins_avx512(sf_bin_column column, const sf_bin_set *sets, size_t count,
                            sf_row_mask *masks)
{
    __m512i bins[SF_MASK_RUNS];
    for (size_t k = 0; k < SF_MASK_RUNS; k++)
        bins[k] = _mm512_loadu_si512(sf_bin_column_run(column, k));
    for (size_t i = 0; i < count; i++) {
        const __m128i *halves = (const void *)&sets[i];
        const __m512i low = _mm512_broadcast_i32x4(_mm_loadu_si128(halves)),
                      high = _mm512_broadcast_i32x4(_mm_loadu_si128(halves + 1));
        __m512i bits = _mm512_setzero_si512();
#pragma GCC unroll 8
        for (size_t k = 0; k < SF_MASK_RUNS; k++)
            bits = set_bit(bits, k, is_outside(bins[k], low, high));
        _mm512_store_si512(&masks[i], bits);
    }
}
