#ifndef SF_KERNELS_GENERIC_TREES_BIN_H
#define SF_KERNELS_GENERIC_TREES_BIN_H

#include <math.h>
#include <string.h>

#include "kernels/generic/lanes.h"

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

typedef double bin_vector __attribute__((vector_size(SF_VECTOR_BYTES), aligned(8), may_alias));
typedef int64_t bin_bits __attribute__((vector_size(SF_VECTOR_BYTES)));

enum { BIN_LANES = SF_VECTOR_BYTES / sizeof(double), BIN_VECTORS = 8 };

/* For so many `vectors`, which stay in registers. Each cut that a value reaches adds its rise. */
SF_SPECIALISED void bin_vectors_by_few(size_t vectors, const double *values, const sf_few_cuts *few,
                                       int64_t *bins)
{
    const bin_vector *x = (const void *)values;
    bin_bits found[BIN_VECTORS];
    for (size_t v = 0; v < vectors; v++) found[v] = (x[v] >= -INFINITY) & 1;
    for (size_t k = 0; k < few->count; k++)
        for (size_t v = 0; v < vectors; v++) found[v] += (x[v] >= few->cuts[k]) & few->rises[k];
    for (size_t v = 0; v < vectors; v++) memcpy(bins + v * BIN_LANES, &found[v], sizeof *found);
}

static inline void generic_bin_by_few(const double *values, size_t padded, const sf_few_cuts *few,
                                      uint8_t *restrict bins)
{
    enum { RUN = BIN_VECTORS * BIN_LANES, BATCH = 256 };
    int64_t found[BATCH];
    for (size_t first = 0; first < padded; first += BATCH) {
        const size_t count = padded - first < BATCH ? padded - first : BATCH;
        size_t r = 0;
        for (; r + RUN <= count; r += RUN)
            bin_vectors_by_few(BIN_VECTORS, values + first + r, few, found + r);
        for (; r < count; r += BIN_LANES) bin_vectors_by_few(1, values + first + r, few, found + r);
        for (r = 0; r < count; r++) bins[first + r] = (uint8_t)found[r];
    }
}

#endif
