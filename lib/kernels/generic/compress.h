#ifndef SF_KERNELS_GENERIC_COMPRESS_H
#define SF_KERNELS_GENERIC_COMPRESS_H

#include "kernels/kernels.h"

_Static_assert(SF_LANES == 8, "a byte of the mask covers one group of lanes");

/* These two have no branch, which rows chosen at random would defeat. */

static inline size_t generic_choose(const double *conditions, size_t padded, uint8_t *mask,
                                    uint16_t *rows)
{
    size_t count = 0;
    for (size_t first = 0; first < padded; first += SF_LANES) {
        unsigned bits = 0;
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            const unsigned is_chosen = conditions[first + lane] > 0;
            rows[count] = (uint16_t)(first + lane);
            count += is_chosen;
            bits |= is_chosen << lane;
        }
        mask[first / SF_LANES] = (uint8_t)bits;
    }
    return count;
}

static inline void generic_compress(const double *values, const uint8_t *mask, size_t padded,
                                    double *restrict chosen)
{
    for (size_t first = 0; first < padded; first += SF_LANES) {
        const unsigned bits = mask[first / SF_LANES];
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            *chosen = values[first + lane];
            chosen += bits >> lane & 1;
        }
    }
}

#endif
