#ifndef SF_KERNELS_GENERIC_SPARSE_H
#define SF_KERNELS_GENERIC_SPARSE_H

#include "kernels/generic/histogram.h"

SF_SPECIALISED size_t slot_at(const uint8_t *slots, size_t index)
{
    uint16_t slot;
    memcpy(&slot, slots + index * sizeof slot, sizeof slot);
    return slot;
}

SF_SPECIALISED void add_to_bin(bool packed, void *bins, size_t bin, uint64_t word, pair_vector pair)
{
    if (packed)
        ((uint64_t *)bins)[bin] += word;
    else
        ((pair_vector *)bins)[bin] += pair;
}

SF_SPECIALISED void add_slots(bool packed, sf_staged_rows staged, size_t count, size_t first,
                              size_t width, void *bins)
{
    uint64_t all_words = 0;
    pair_vector all_pairs = {0};
    for (size_t i = 0; i < count; i++) {
        const uint8_t *slots = staged.rows[i] + first;
        const uint64_t word = packed ? staged.words[i] : 0;
        const pair_vector pair = packed ? (pair_vector){0} : ((const pair_vector *)staged.pairs)[i];
        prefetch_row(staged.rows[i + SF_LOOKAHEAD], first, width * sizeof(uint16_t));
        all_words += word;
        all_pairs += pair;
        if (__builtin_expect(slot_at(slots, 0) >= SF_SLOT_ESCAPE, 0)) {
            slots += (slot_at(slots, 0) - SF_SLOT_ESCAPE) << 16 | slot_at(slots, 1);
            for (size_t k = slot_at(slots, 0); k > 0; k--)
                add_to_bin(packed, bins, slot_at(slots, k), word, pair);
            continue;
        }
#pragma GCC unroll 8
        for (size_t k = 0; k < width; k++) add_to_bin(packed, bins, slot_at(slots, k), word, pair);
    }
    add_to_bin(packed, bins, SF_TOTAL_BIN, all_words, all_pairs);
}

SF_SPECIALISED void add_sparse_pass(bool packed, sf_staged_rows staged, size_t count, size_t first,
                                    size_t width, void *bins)
{
    switch (width) {
    case 2: add_slots(packed, staged, count, first, 2, bins); break;
    case 3: add_slots(packed, staged, count, first, 3, bins); break;
    case 4: add_slots(packed, staged, count, first, 4, bins); break;
    case 5: add_slots(packed, staged, count, first, 5, bins); break;
    case 6: add_slots(packed, staged, count, first, 6, bins); break;
    default: add_slots(packed, staged, count, first, width, bins); break;
    }
}

static inline void generic_sparse_packed(sf_staged_rows staged, size_t count, size_t first,
                                         size_t width, uint64_t *bins)
{
    add_sparse_pass(true, staged, count, first, width, bins);
}

static inline void generic_sparse_wide(sf_staged_rows staged, size_t count, size_t first,
                                       size_t width, sf_pair *bins)
{
    add_sparse_pass(false, staged, count, first, width, bins);
}

#endif
