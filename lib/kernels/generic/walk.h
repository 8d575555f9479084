#ifndef SF_KERNELS_GENERIC_WALK_H
#define SF_KERNELS_GENERIC_WALK_H

#include <string.h>

#include "kernels/kernels.h"

static inline void label_step(const sf_step *step, uint8_t next, const uint8_t *restrict bins,
                              size_t count, uint8_t *restrict labels)
{
    const uint8_t label = step->label, first = step->first, span = step->span;
    if (span > 0) {
        for (size_t r = 0; r < count; r++)
            labels[r] =
                (labels[r] == label) & ((uint8_t)(bins[r] - first) < span) ? next : labels[r];
        return;
    }
    for (size_t r = 0; r < count; r++)
        if (labels[r] == label &&
            step->right[bins[r] / 128][bins[r] % 16] >> (bins[r] / 16 % 8) & 1)
            labels[r] = next;
}

static inline void generic_label(const sf_step *steps, size_t step_count, const uint8_t *columns,
                                 size_t stride, size_t count, uint8_t *labels)
{
    memset(labels, 0, count);
    for (size_t i = 0; i < step_count; i++)
        label_step(&steps[i], (uint8_t)(i + 1), columns + steps[i].feature * stride, count, labels);
}

/* A run of rows goes down one level at a time, so that no step waits for the one before. */
static inline void generic_descend(const sf_branch *branches, size_t depth, const uint8_t *columns,
                                   size_t stride, size_t count, uint32_t *nodes)
{
    enum { RUN = 64 };
    for (size_t first = 0; first < count; first += RUN) {
        const size_t end = count - first < RUN ? count : first + RUN;
        for (size_t level = 0; level < depth; level++) {
            for (size_t r = first; r < end; r++) {
                const sf_branch *branch = &branches[nodes[r]];
                nodes[r] = branch->left + !sf_bin_set_has(&branch->goes_left,
                                                          columns[branch->feature * stride + r]);
            }
        }
    }
}

#endif
