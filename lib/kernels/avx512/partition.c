/* Where a node has many of its shard's rows, their bins are tested 64 at a time, and the answers
 * are looked up in registers. Elsewhere each row's bin is fetched. */
#include <immintrin.h>

#include "kernels/generic/trees/partition.h"
#include "kernels/sets.h"

enum { GROUP = 16, TESTED = 64 };

/* The rows whose answers fit two registers, in words of 32 bits. */
enum { WINDOW_WORDS = 32 };

/* All bins are tested if the node has one row in so many. */
enum { SPARSEST = 32 };

/* Where the next row of each side goes. */
typedef struct {
    sf_entry *left, *right;
} sides;

static inline __mmask64 test_bins(const sf_bin_set *set, __m512i bins)
{
    const __m512i low = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)set->words)),
                  high = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)(set->words + 4)));
    const __m512i places = _mm512_srli_epi16(bins, 3) & _mm512_set1_epi8(15);
    const __m512i bytes = _mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(low, places),
                                                   _mm512_movepi8_mask(bins), high, places);
    const __m512i bit = _mm512_shuffle_epi8(
        _mm512_set1_epi64((int64_t)UINT64_C(0x8040201008040201)), bins & _mm512_set1_epi8(7));
    return _mm512_test_epi8_mask(bytes, bit);
}

/* Sets a bit of `answers` for each of `count` bins, which are at least 1. */
static inline void test_all(sf_bin_set set, const uint8_t *bins, size_t count, uint64_t *answers)
{
    size_t r = 0;
    for (; r + TESTED < count; r += TESTED)
        *answers++ = test_bins(&set, _mm512_loadu_si512(bins + r));
    const __mmask64 rest = _bzhi_u64(UINT64_MAX, (unsigned)(count - r));
    *answers = test_bins(&set, _mm512_maskz_loadu_epi8(rest, bins + r));
}

/* Packs the chosen rows in a register and then stores all of it, of which the next call overwrites
 * the rest: compressing stores are slow on AMD. The last group must write no further. */
static inline sf_entry *append(__m512i rows, unsigned chosen, bool is_last, sf_entry *list)
{
    const __m512i packed = _mm512_maskz_compress_epi64((__mmask8)chosen, rows);
    const unsigned count = (unsigned)__builtin_popcount(chosen & 0xff);
    if (is_last)
        _mm512_mask_storeu_epi64(list, (__mmask8)((1U << count) - 1), packed);
    else
        _mm512_storeu_si512(list, packed);
    return list + count;
}

/* Up to GROUP rows. */
typedef struct {
    __m512i low, high;
    unsigned present;
    bool is_last;
} group;

static inline group load_group(const sf_entry *entries)
{
    return (group){_mm512_loadu_si512(entries), _mm512_loadu_si512(entries + 8), 0xffff, false};
}

static inline group load_last_group(const sf_entry *entries, size_t count)
{
    const unsigned present = (1U << count) - 1;
    return (group){_mm512_maskz_loadu_epi64((__mmask8)present, entries),
                   _mm512_maskz_loadu_epi64((__mmask8)(present >> 8), entries + 8), present, true};
}

static inline sides move_group(group rows, unsigned to_left, sides to)
{
    const unsigned left = to_left & rows.present, right = ~to_left & rows.present;
    to.left = append(rows.low, left, rows.is_last, to.left);
    to.left = append(rows.high, left >> 8, rows.is_last, to.left);
    to.right = append(rows.low, right, false, to.right);
    to.right = append(rows.high, right >> 8, false, to.right);
    return to;
}

/* `answers` has a bit for each row of the shard, and the group's rows are from `first` to `last`.
 */
static inline unsigned look_up(group rows, const uint64_t *answers, size_t first, size_t last)
{
    const __m512i evens =
        _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const __m512i indices =
        _mm512_srli_epi32(_mm512_permutex2var_epi32(rows.low, evens, rows.high), SF_PACKED_H_BITS) &
        _mm512_set1_epi32(SF_PACKED_ROWS - 1);
    const __m512i places = _mm512_srli_epi32(indices, 5);
    const char *window = (const char *)answers + first / 32 * sizeof(uint32_t);
    const __m512i words = last / 32 - first / 32 < WINDOW_WORDS
                              ? _mm512_permutex2var_epi32(
                                    _mm512_loadu_si512(window),
                                    _mm512_sub_epi32(places, _mm512_set1_epi32((int)(first / 32))),
                                    _mm512_loadu_si512(window + sizeof(__m512i)))
                              : _mm512_i32gather_epi32(places, answers, sizeof(uint32_t));
    return _mm512_test_epi32_mask(_mm512_rorv_epi32(words, indices), _mm512_set1_epi32(1));
}

static sides partition_dense(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                             const sf_entry *entries, sides to)
{
    enum { AHEAD = 256 };
    uint64_t answers[SF_PACKED_ROWS / TESTED + WINDOW_WORDS / 2];
    const size_t last = sf_entry_index(entries[count - 1]);
    test_all(*goes_left, column, last + 1, answers);
    size_t i = 0;
    for (; i + GROUP < count; i += GROUP) {
        __builtin_prefetch(entries + i + AHEAD);
        __builtin_prefetch(entries + i + AHEAD + 8);
        const group rows = load_group(entries + i);
        const size_t first = sf_entry_index(entries[i]),
                     end = sf_entry_index(entries[i + GROUP - 1]);
        to = move_group(rows, look_up(rows, answers, first, end), to);
    }
    const group rows = load_last_group(entries + i, count - i);
    return move_group(rows, look_up(rows, answers, sf_entry_index(entries[i]), last), to);
}

static sides partition_sparse(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                              const sf_entry *entries, sides to)
{
    uint8_t bins[SF_PACKED_ROWS / SPARSEST];
    uint64_t answers[SF_PACKED_ROWS / SPARSEST / TESTED];
    /* The last four overlap those before, which spares a loop of uncertain length. */
    const size_t whole = count / 4 * 4;
    fetch_bins(column, entries, whole, bins);
    if (whole > 0) fetch_bins(column, entries + count - 4, 4, bins + count - 4);
    for (size_t i = 0; whole == 0 && i < count; i++) bins[i] = column[sf_entry_index(entries[i])];
    test_all(*goes_left, bins, count, answers);
    size_t i = 0;
    for (; i + GROUP < count; i += GROUP)
        to = move_group(load_group(entries + i), (unsigned)(answers[i / TESTED] >> i % TESTED), to);
    return move_group(load_last_group(entries + i, count - i),
                      (unsigned)(answers[i / TESTED] >> i % TESTED), to);
}

size_t sf_partition_avx512(const uint8_t *column, const sf_bin_set *goes_left, size_t count,
                           sf_entry *entries, sf_entry *spares)
{
    if (count == 0) return 0;
    const bool is_dense = count * SPARSEST > sf_entry_index(entries[count - 1]);
    sides to = {entries, spares};
    to = is_dense ? partition_dense(column, goes_left, count, entries, to)
                  : partition_sparse(column, goes_left, count, entries, to);
    memcpy(to.left, spares, (size_t)(to.right - spares) * sizeof *entries);
    return (size_t)(to.left - entries);
}
