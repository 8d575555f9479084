#ifndef SF_KERNELS_GENERIC_TREES_PARTITION_H
#define SF_KERNELS_GENERIC_TREES_PARTITION_H

#include <string.h>

#include "kernels/kernels.h"

enum { PARTITION_RUN = 512 };

/* For a multiple of 4 rows. Plain loads keep more cache misses in flight than a gather instruction
 * does. `volatile` stops the compiler from assembling the bytes in a vector, which would chain
 * them. */
static inline void fetch_bins(const uint8_t *column, const sf_entry *entries, size_t count,
                              volatile uint8_t *bins)
{
    enum { AHEAD = 256 };
    for (size_t i = 0; i < count; i += 4) {
        __builtin_prefetch(entries + i + AHEAD);
#pragma GCC unroll 4
        for (size_t k = i; k < i + 4; k++) bins[k] = column[sf_entry_index(entries[k])];
    }
}

/* Partitions the rows from `first` on. Of those before, `left` are in place and the rest in the
 * spares. Writes each row to both sides and advances one, since a branch here would be
 * unpredictable. */
static inline size_t finish_partition(const uint8_t *column, const sf_bin_set *goes_left,
                                      size_t first, size_t left, size_t count, sf_entry *entries,
                                      sf_entry *restrict spares)
{
    for (size_t i = first; i < count; i++) {
        const sf_entry entry = entries[i];
        entries[left] = spares[i - left] = entry;
        left += sf_bin_set_has(goes_left, column[sf_entry_index(entry)]);
    }
    memcpy(entries + left, spares, (count - left) * sizeof *entries);
    return left;
}

static inline size_t generic_partition(const uint8_t *column, const sf_bin_set *goes_left,
                                       size_t count, sf_entry *entries, sf_entry *spares)
{
    return finish_partition(column, goes_left, 0, 0, count, entries, spares);
}

#endif
