#ifndef SF_KERNELS_GENERIC_BIN_H
#define SF_KERNELS_GENERIC_BIN_H

#include <math.h>

#include "kernels/kernels.h"

/* Binary searches without branches, several at once to hide the latency of each step. */
static inline void generic_bin(const double *values, size_t padded, const double *cuts,
                               uint8_t *restrict bins)
{
    size_t first_step = SF_MAX_BINS / 2;
    while (first_step > 0 && isnan(cuts[first_step - 1])) first_step /= 2;

    for (size_t r = 0; r < padded; r += SF_LANES) {
        size_t below[SF_LANES] = {0};
        for (size_t step = first_step; step > 0; step /= 2)
#pragma GCC unroll 8
            for (size_t lane = 0; lane < SF_LANES; lane++)
                below[lane] += step * (size_t)(cuts[below[lane] + step - 1] <= values[r + lane]);
        for (size_t lane = 0; lane < SF_LANES; lane++)
            bins[r + lane] = isnan(values[r + lane]) ? 0 : (uint8_t)(below[lane] + 1);
    }
}

#endif
