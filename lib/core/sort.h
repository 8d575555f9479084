/* A radix sort by keys (see sf_key_of). Not collective. */
#ifndef SF_CORE_SORT_H
#define SF_CORE_SORT_H

#include <stddef.h>
#include <string.h>

#include "core/bits.h"

/* Each item is so many `words`, of which the first is its key. `spare` is as large as `items`. It
 * is inline so that each caller's size of item is a constant.
 *
 * Digits start at the lowest bit in which the values differ: float32 data has 29 that never do. */
static inline void sf_sort_by_key(uint64_t *items, uint64_t *spare, size_t count, size_t words)
{
    enum { DIGIT_BITS = 9, DIGITS = 1 << DIGIT_BITS };
    const size_t bytes = words * sizeof *items;
    uint64_t *from = items, *to = spare, varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= sf_bits_of(sf_value_of(items[i * words])) ^ sf_bits_of(sf_value_of(items[0]));
    for (int shift = varying ? __builtin_ctzll(varying) : 64; shift < 64; shift += DIGIT_BITS) {
        if (!(varying >> shift & (DIGITS - 1))) continue;
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++) starts[(from[i * words] >> shift) % DIGITS + 1]++;
        for (size_t digit = 0; digit < DIGITS; digit++) starts[digit + 1] += starts[digit];
        for (const uint64_t *item = from; item < from + count * words; item += words)
            memcpy(to + words * starts[(*item >> shift) % DIGITS]++, item, bytes);
        uint64_t *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items) memcpy(items, from, count * bytes);
}

#endif
