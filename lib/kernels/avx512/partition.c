#include <immintrin.h>

#include "kernels/generic/partition.h"
#include "kernels/sets.h"

enum { GROUP = 16 };

/* Packs the chosen rows in a register and then stores all of it, of which the next call overwrites
 * the rest: compressing and masked stores are slow on AMD. */
static inline size_t append(__m512i rows, __mmask8 chosen, sf_entry *entries)
{
    _mm512_storeu_si512(entries, _mm512_maskz_compress_epi64(chosen, rows));
    return (size_t)__builtin_popcount(chosen);
}

static inline __mmask16 test_bins(__m512i set, const uint8_t *bins)
{
    const __m512i wide = _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)bins));
    const __m512i words = _mm512_permutexvar_epi32(_mm512_srli_epi32(wide, 5), set);
    return _mm512_test_epi32_mask(_mm512_rorv_epi32(words, wide), _mm512_set1_epi32(1));
}

size_t sf_partition_avx512(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                           sf_entry *entries, sf_entry *spares)
{
    const __m512i set = _mm512_castsi256_si512(_mm256_loadu_si256((const void *)goes_left));
    const size_t whole = count / GROUP * GROUP;
    size_t left = 0, right = 0;
    for (size_t first = 0; first < whole; first += PARTITION_RUN) {
        const size_t run = whole - first < PARTITION_RUN ? whole - first : PARTITION_RUN;
        uint8_t bins[PARTITION_RUN];
        fetch_bins(column, entries + first, run, bins);
        for (size_t i = first; i < first + run; i += GROUP) {
            const __m512i low = _mm512_loadu_si512(entries + i),
                          high = _mm512_loadu_si512(entries + i + 8);
            const unsigned to_left = test_bins(set, bins + i - first), to_right = ~to_left;
            left += append(low, (__mmask8)to_left, entries + left);
            left += append(high, (__mmask8)(to_left >> 8), entries + left);
            right += append(low, (__mmask8)to_right, spares + right);
            right += append(high, (__mmask8)(to_right >> 8), spares + right);
        }
    }
    return finish_partition(column, goes_left, whole, left, count, entries, spares);
}
