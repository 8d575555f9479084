#ifndef SF_KERNELS_GENERIC_WALK_H
#define SF_KERNELS_GENERIC_WALK_H

#include "kernels/kernels.h"

/* A run of rows goes down one level at a time, so that no step waits for the one before. */
static inline void generic_walk(const sf_branch *branches, const double *values, size_t depth,
                                const uint8_t *columns, size_t stride, size_t count,
                                double *margins)
{
    enum { RUN = 64 };
    for (size_t first = 0; first < count; first += RUN) {
        const size_t run = count - first < RUN ? count - first : RUN;
        uint32_t node[RUN] = {0};
        for (size_t level = 0; level < depth; level++) {
            for (size_t r = 0; r < run; r++) {
                const sf_branch *branch = &branches[node[r]];
                const uint8_t bin = columns[branch->feature * stride + first + r];
                node[r] = branch->left + !sf_bin_set_has(&branch->goes_left, bin);
            }
        }
        for (size_t r = 0; r < run; r++) margins[first + r] += values[node[r]];
    }
}

#endif
