#ifndef SF_KERNELS_GENERIC_HISTOGRAM_H
#define SF_KERNELS_GENERIC_HISTOGRAM_H

#include "kernels/generic/lanes.h"

static inline void generic_enter_rows(const sf_gradient *gradients, size_t count, sf_scale scale,
                                      sf_entry *restrict entries)
{
    for (size_t r = 0; r < count; r++) entries[r] = sf_entry_of(r, gradients[r], scale);
}

static inline void stage_addresses(const uint8_t *slab, size_t row_bytes, const sf_entry *entries,
                                   size_t count, const uint8_t **restrict rows)
{
    for (size_t i = 0; i < count; i++)
        rows[i] = slab + (size_t)(sf_entry_index(entries[i]) * (uint32_t)row_bytes);
}

static inline void generic_stage_packed(const uint8_t *slab, size_t row_bytes,
                                        const sf_entry *entries, size_t count,
                                        sf_staged_rows staged)
{
    uint64_t *restrict words = staged.words;
    stage_addresses(slab, row_bytes, entries, count, staged.rows);
    for (size_t i = 0; i < count; i++) words[i] = sf_entry_word(entries[i]);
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
typedef int64_t pair_vector __attribute__((vector_size(16), may_alias));

/* Features go in fours, which the compiler unrolls, and then singly. */
SF_SPECIALISED void add_rows(bool packed, sf_staged_rows staged, size_t count, size_t fours,
                             size_t width, void *bins)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t *row = staged.rows[i];
        const uint64_t word = packed ? staged.words[i] : 0;
        const pair_vector pair = packed ? (pair_vector){0} : ((const pair_vector *)staged.pairs)[i];
        const uintptr_t ahead = (uintptr_t)staged.rows[i + SF_LOOKAHEAD];
        /* NOLINTBEGIN(performance-no-int-to-ptr): past the last row these point nowhere */
        __builtin_prefetch((const void *)ahead);
        __builtin_prefetch((const void *)(ahead + width - 1));
/* NOLINTEND(performance-no-int-to-ptr) */
#pragma GCC unroll 35
        for (size_t f = 0; f < 4 * fours + 3; f++) {
            if (f >= 4 * fours && f >= width) break;
            if (packed)
                ((uint64_t *)bins + f * SF_BIN_STRIDE)[row[f]] += word;
            else
                ((pair_vector *)bins + f * SF_BIN_STRIDE)[row[f]] += pair;
        }
    }
}

SF_SPECIALISED void add_slab(bool packed, sf_staged_rows staged, size_t count, size_t width,
                             void *bins)
{
    for (size_t i = 0; i < SF_LOOKAHEAD; i++) __builtin_prefetch(staged.rows[i]);
    switch (width / 4) {
    case 0: add_rows(packed, staged, count, 0, width, bins); break;
    case 1: add_rows(packed, staged, count, 1, width, bins); break;
    case 2: add_rows(packed, staged, count, 2, width, bins); break;
    case 3: add_rows(packed, staged, count, 3, width, bins); break;
    case 4: add_rows(packed, staged, count, 4, width, bins); break;
    case 5: add_rows(packed, staged, count, 5, width, bins); break;
    case 6: add_rows(packed, staged, count, 6, width, bins); break;
    case 7: add_rows(packed, staged, count, 7, width, bins); break;
    default: add_rows(packed, staged, count, 8, SF_SLAB_WIDTH, bins); break;
    }
}

static inline void generic_histogram_packed(sf_staged_rows staged, size_t count, size_t width,
                                            uint64_t *bins)
{
    add_slab(true, staged, count, width, bins);
}

static inline void generic_histogram_wide(sf_staged_rows staged, size_t count, size_t width,
                                          sf_pair *bins)
{
    add_slab(false, staged, count, width, bins);
}

static inline void generic_unpack(uint64_t *restrict bins, size_t count, sf_pair *restrict sums)
{
    for (size_t bin = 0; bin < count; bin++) {
        sums[bin] = sf_pair_add(sums[bin], sf_pair_unpack(bins[bin]));
        bins[bin] = 0;
    }
}

#endif
