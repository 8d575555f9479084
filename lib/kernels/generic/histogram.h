#ifndef SF_KERNELS_GENERIC_HISTOGRAM_H
#define SF_KERNELS_GENERIC_HISTOGRAM_H

#include <string.h>

#include "kernels/generic/lanes.h"

static inline void generic_enter_rows(const sf_gradient *gradients, size_t count, sf_scale scale,
                                      sf_entry *restrict entries)
{
    for (size_t r = 0; r < count; r++) entries[r] = sf_entry_of(r, gradients[r], scale);
}

static inline void generic_enter_counted(const sf_gradient *gradients, size_t count, double scale,
                                         sf_entry *restrict entries)
{
    for (size_t r = 0; r < count; r++)
        entries[r] = (uint64_t)(int64_t)(int32_t)(gradients[r].g * scale) << SF_PACKED_G_SHIFT |
                     r << SF_PACKED_H_BITS | 1;
}

static inline void stage_addresses(const uint8_t *slab, size_t row_bytes, const sf_entry *entries,
                                   size_t count, const uint8_t **restrict rows)
{
    for (size_t i = 0; i < count; i++)
        rows[i] = slab + (size_t)(sf_entry_index(entries[i]) * (uint32_t)row_bytes);
}

static inline void generic_stage_packed(const uint8_t *slab, size_t row_bytes,
                                        const sf_entry *entries, size_t count, unsigned g_shift,
                                        sf_staged_rows staged)
{
    uint64_t *restrict words = staged.words;
    stage_addresses(slab, row_bytes, entries, count, staged.rows);
    for (size_t i = 0; i < count; i++)
        words[i] = (uint64_t)((int64_t)entries[i] >> SF_PACKED_G_SHIFT) << g_shift |
                   (entries[i] & ((1 << SF_PACKED_H_BITS) - 1));
}

static inline void generic_stage_wide(const uint8_t *slab, size_t row_bytes,
                                      const sf_entry *entries, size_t count,
                                      const sf_gradient *gradients, sf_scale scale,
                                      sf_staged_rows staged)
{
    sf_pair *restrict pairs = staged.pairs;
    stage_addresses(slab, row_bytes, entries, count, staged.rows);
    for (size_t i = 0; i < count; i++)
        pairs[i] = sf_pair_of(gradients[sf_entry_index(entries[i])], scale);
}

/* An sf_pair as one register, so that an update is one load, one add and one store. */
typedef uint64_t pair_vector __attribute__((vector_size(16), may_alias));

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "bins are taken from the low end");

SF_SPECIALISED void prefetch_row(const uint8_t *row, size_t first, size_t width)
{
    const uintptr_t start = (uintptr_t)row + first;
    /* NOLINTBEGIN(performance-no-int-to-ptr): past the last row these point nowhere */
    __builtin_prefetch((const void *)start);
    __builtin_prefetch((const void *)(start + width - 1));
    /* NOLINTEND(performance-no-int-to-ptr) */
}

/* Loads are what limits this loop, so each one fetches the bins of four features. */
SF_SPECIALISED void add_rows(bool packed, sf_staged_rows staged, size_t count, size_t first,
                             size_t width, void *bins)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t *row = staged.rows[i] + first;
        const uint64_t word = packed ? staged.words[i] : 0;
        const pair_vector pair = packed ? (pair_vector){0} : ((const pair_vector *)staged.pairs)[i];
        prefetch_row(staged.rows[i + SF_LOOKAHEAD], first, width);
        uint32_t four = 0;
#pragma GCC unroll 16
        for (size_t f = 0; f < width; f++, four >>= 8) {
            if (f % 4 == 0 && f + 4 <= width) memcpy(&four, row + f, sizeof four);
            const size_t bin = f < width / 4 * 4 ? four & 0xff : row[f];
            if (packed)
                ((uint64_t *)bins + f * SF_BIN_STRIDE)[bin] += word;
            else
                ((pair_vector *)bins + f * SF_BIN_STRIDE)[bin] += pair;
        }
    }
}

SF_SPECIALISED void add_pass(bool packed, sf_staged_rows staged, size_t count, size_t first,
                             size_t width, void *bins)
{
    for (size_t i = 0; i < SF_LOOKAHEAD; i++) __builtin_prefetch(staged.rows[i]);
    switch (width) {
    case 1: add_rows(packed, staged, count, first, 1, bins); break;
    case 2: add_rows(packed, staged, count, first, 2, bins); break;
    case 3: add_rows(packed, staged, count, first, 3, bins); break;
    case 4: add_rows(packed, staged, count, first, 4, bins); break;
    case 5: add_rows(packed, staged, count, first, 5, bins); break;
    case 6: add_rows(packed, staged, count, first, 6, bins); break;
    case 7: add_rows(packed, staged, count, first, 7, bins); break;
    case 8: add_rows(packed, staged, count, first, 8, bins); break;
    case 9: add_rows(packed, staged, count, first, 9, bins); break;
    case 10: add_rows(packed, staged, count, first, 10, bins); break;
    case 11: add_rows(packed, staged, count, first, 11, bins); break;
    case 12: add_rows(packed, staged, count, first, 12, bins); break;
    case 13: add_rows(packed, staged, count, first, 13, bins); break;
    case 14: add_rows(packed, staged, count, first, 14, bins); break;
    case 15: add_rows(packed, staged, count, first, 15, bins); break;
    default: add_rows(packed, staged, count, first, SF_PASS_WIDTH, bins); break;
    }
}

static inline void generic_histogram_packed(sf_staged_rows staged, size_t count, size_t first,
                                            size_t width, uint64_t *bins)
{
    add_pass(true, staged, count, first, width, bins + first * SF_BIN_STRIDE);
}

static inline void generic_histogram_wide(sf_staged_rows staged, size_t count, size_t first,
                                          size_t width, sf_pair *bins)
{
    add_pass(false, staged, count, first, width, bins + first * SF_BIN_STRIDE);
}

static inline void generic_unpack(uint64_t *restrict bins, size_t count, unsigned g_shift,
                                  sf_pair *restrict sums)
{
    for (size_t bin = 0; bin < count; bin++) {
        sums[bin].g += (int64_t)bins[bin] >> g_shift;
        sums[bin].h += (int64_t)(bins[bin] & ((UINT64_C(1) << g_shift) - 1));
        bins[bin] = 0;
    }
}

static inline void generic_accumulate(uint64_t *restrict bins, size_t count, unsigned g_shift,
                                      sf_pair *restrict running)
{
    const uint64_t h_mask = (UINT64_C(1) << g_shift) - 1;
    uint64_t sum = 0;
#pragma GCC unroll 4
    for (size_t bin = 0; bin < count; bin++) {
        sum += bins[bin];
        running[bin] = (sf_pair){(int64_t)sum >> g_shift, (int64_t)(sum & h_mask)};
    }
    memset(bins, 0, count * sizeof *bins);
}

static inline void generic_subtract(const sf_pair *whole, const sf_pair *part, size_t count,
                                    sf_pair *rest)
{
#pragma GCC ivdep
#pragma GCC unroll 4
    for (size_t bin = 0; bin < count; bin++) rest[bin] = sf_pair_subtract(whole[bin], part[bin]);
}

#endif
