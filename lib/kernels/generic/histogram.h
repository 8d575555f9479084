#ifndef SF_KERNELS_GENERIC_HISTOGRAM_H
#define SF_KERNELS_GENERIC_HISTOGRAM_H

#include "kernels/generic/lanes.h"

static inline void generic_stage_rows(const uint8_t *slab, size_t row_bytes,
                                      const uint16_t *indices, const sf_gradient *gradients,
                                      size_t count, sf_scale scale, const uint8_t **restrict rows,
                                      sf_pair *restrict pairs)
{
    for (size_t i = 0; i < count; i++) rows[i] = slab + (size_t)(indices[i] * (uint32_t)row_bytes);
    for (size_t i = 0; i < count; i++) {
        pairs[i].g = (int64_t)(gradients[i].g * scale.g);
        pairs[i].h = (int64_t)(gradients[i].h * scale.h);
    }
}

/* An sf_pair as one register, so that an update is one load, one add and one store. */
typedef int64_t pair_vector __attribute__((vector_size(16), may_alias));

/* Features go in fours, which the compiler unrolls, and then singly. */
SF_SPECIALISED void add_rows(const uint8_t *const *rows, const pair_vector *pairs, size_t count,
                             size_t fours, size_t width, pair_vector *bins)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t *row = rows[i];
        const pair_vector pair = pairs[i];
        const uintptr_t ahead = (uintptr_t)rows[i + SF_LOOKAHEAD];
        /* NOLINTBEGIN(performance-no-int-to-ptr): past the last row these point nowhere */
        __builtin_prefetch((const void *)ahead);
        __builtin_prefetch((const void *)(ahead + width - 1));
        /* NOLINTEND(performance-no-int-to-ptr) */
#pragma GCC unroll 32
        for (size_t f = 0; f < 4 * fours; f++) (bins + f * SF_BIN_STRIDE)[row[f]] += pair;
#pragma GCC unroll 3
        for (size_t f = 4 * fours; f < 4 * fours + 3; f++)
            if (f < width) (bins + f * SF_BIN_STRIDE)[row[f]] += pair;
    }
}

static inline void generic_histogram(const uint8_t *const *rows, const sf_pair *pairs, size_t count,
                                     size_t width, sf_pair *bins)
{
    const pair_vector *from = (const pair_vector *)pairs;
    pair_vector *into = (pair_vector *)bins;
    for (size_t i = 0; i < SF_LOOKAHEAD; i++) __builtin_prefetch(rows[i]);
    switch (width / 4) {
    case 0: add_rows(rows, from, count, 0, width, into); break;
    case 1: add_rows(rows, from, count, 1, width, into); break;
    case 2: add_rows(rows, from, count, 2, width, into); break;
    case 3: add_rows(rows, from, count, 3, width, into); break;
    case 4: add_rows(rows, from, count, 4, width, into); break;
    case 5: add_rows(rows, from, count, 5, width, into); break;
    case 6: add_rows(rows, from, count, 6, width, into); break;
    case 7: add_rows(rows, from, count, 7, width, into); break;
    default: add_rows(rows, from, count, 8, SF_SLAB_WIDTH, into); break;
    }
}

#endif
