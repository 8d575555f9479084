#ifndef SF_KERNELS_GENERIC_SPARSE_H
#define SF_KERNELS_GENERIC_SPARSE_H

#include "kernels/generic/trees/histogram.h"

SF_SPECIALISED size_t slot_at(const uint8_t *slots, size_t index)
{
    uint16_t slot;
    memcpy(&slot, slots + index * sizeof slot, sizeof slot);
    return slot;
}

SF_SPECIALISED void add_slots(sf_bin_form form, sf_staged_rows staged, size_t count, size_t first,
                              size_t width, uint64_t *bins)
{
    increment total = {0};
    for (size_t i = 0; i < count; i++) {
        const uint8_t *slots = staged.rows[i] + first;
        increment step = {0};
        add_to_increment(form, &step, staged.words + i * form);
        add_to_increment(form, &total, staged.words + i * form);
        prefetch_row(staged.rows[i + SF_ROWS_AHEAD], first, width * sizeof(uint16_t));
        if (__builtin_expect(slot_at(slots, 0) >= SF_SLOT_ESCAPE, 0)) {
            slots += (slot_at(slots, 0) - SF_SLOT_ESCAPE) << 16 | slot_at(slots, 1);
            for (size_t k = slot_at(slots, 0); k > 0; k--)
                add_to_bin(form, bins, slot_at(slots, k), &step);
            continue;
        }
#pragma GCC unroll 8
        for (size_t k = 0; k < width; k++) add_to_bin(form, bins, slot_at(slots, k), &step);
    }
    add_to_bin(form, bins, SF_TOTAL_BIN, &total);
}

SF_SPECIALISED void add_any_slots(sf_bin_form form, sf_staged_rows staged, size_t count,
                                  size_t first, size_t width, uint64_t *bins)
{
    switch (width) {
    case 2: add_slots(form, staged, count, first, 2, bins); break;
    case 3: add_slots(form, staged, count, first, 3, bins); break;
    case 4: add_slots(form, staged, count, first, 4, bins); break;
    case 5: add_slots(form, staged, count, first, 5, bins); break;
    case 6: add_slots(form, staged, count, first, 6, bins); break;
    default: add_slots(form, staged, count, first, width, bins); break;
    }
}

static inline void generic_sparse(sf_bin_form form, sf_staged_rows staged, size_t count,
                                  size_t first, size_t width, uint64_t *bins)
{
    switch (form) {
    case SF_PACKED_BINS: add_any_slots(SF_PACKED_BINS, staged, count, first, width, bins); break;
    case SF_WIDE_BINS: add_any_slots(SF_WIDE_BINS, staged, count, first, width, bins); break;
    case SF_JOINT_BINS: add_any_slots(SF_JOINT_BINS, staged, count, first, width, bins); break;
    }
}

#endif
