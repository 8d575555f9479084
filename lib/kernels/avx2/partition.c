#include <immintrin.h>

#include "kernels/avx/compress.h"
#include "kernels/generic/trees/partition.h"
#include "kernels/sets.h"

enum { GROUP = 4, TESTED = 32 };

/* A bit for each of 32 bins. */
static inline unsigned test_bins(const sf_bin_set *set, const uint8_t *stored)
{
    const __m256i bins = _mm256_loadu_si256((const void *)stored),
                  places = _mm256_and_si256(_mm256_srli_epi16(bins, 3), _mm256_set1_epi8(15));
    const __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)set->words)),
                  high =
                      _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(set->words + 4)));
    const __m256i bytes = _mm256_blendv_epi8(_mm256_shuffle_epi8(low, places),
                                             _mm256_shuffle_epi8(high, places), bins);
    const __m256i bit =
        _mm256_shuffle_epi8(_mm256_set1_epi64x((int64_t)UINT64_C(0x8040201008040201)),
                            _mm256_and_si256(bins, _mm256_set1_epi8(7)));
    return (unsigned)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_and_si256(bytes, bit), bit));
}

size_t sf_partition_avx2(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                         sf_entry *entries, sf_entry *spares)
{
    const size_t whole = count / GROUP * GROUP;
    size_t left = 0, right = 0;
    for (size_t first = 0; first < whole; first += PARTITION_RUN) {
        const size_t run = whole - first < PARTITION_RUN ? whole - first : PARTITION_RUN;
        uint8_t bins[PARTITION_RUN];
        fetch_bins(column, entries + first, run, bins);
        unsigned to_left = 0;
        for (size_t i = 0; i < run; i += GROUP, to_left >>= GROUP) {
            if (i % TESTED == 0) to_left = test_bins(goes_left, bins + i);
            const __m256i rows = _mm256_loadu_si256((const void *)(entries + first + i));
            left += append_four(rows, to_left & 15, entries + left);
            right += append_four(rows, ~to_left & 15, spares + right);
        }
    }
    return finish_partition(column, goes_left, whole, left, count, entries, spares);
}
