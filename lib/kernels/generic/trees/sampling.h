#ifndef SF_KERNELS_GENERIC_TREES_SAMPLING_H
#define SF_KERNELS_GENERIC_TREES_SAMPLING_H

#include <string.h>

#include "kernels/kernels.h"

enum { DRAW_RUN = 1024, DRAW_WORD = 64 };

/* Sets drawn[r] to 1 or 0 for the rows from `first`. */
static inline void mark_drawn(sf_gradient_sample sample, sf_gradient_rows rows, size_t first,
                              size_t count, uint8_t *restrict drawn)
{
    const sf_gradient *gradients = rows.gradients + first;
    const uint32_t base = (uint32_t)rows.first_row;
    if (rows.draws) {
        for (size_t r = 0; r < count; r++)
            drawn[r] = sf_is_drawn(sample, base + rows.draws[first + r], gradients[r]);
    } else {
        uint32_t number = base + (uint32_t)first;
        for (size_t r = 0; r < count; r++) drawn[r] = sf_is_drawn(sample, number++, gradients[r]);
    }
    memset(drawn + count, 0, -count % DRAW_WORD);
}

/* A bit for each of DRAW_WORD marks. The product gathers those of eight in its highest byte. */
static inline uint64_t word_of_marks(const uint8_t *marks)
{
    uint64_t word = 0;
    for (size_t i = 0; i < DRAW_WORD; i += 8) {
        uint64_t eight;
        memcpy(&eight, marks + i, sizeof eight);
        word |= eight * UINT64_C(0x0102040810204080) >> 56 << i;
    }
    return word;
}

/* In separate loops, of which all but the listing of the drawn rows are vectorised. */
static inline size_t generic_draw_rows(sf_gradient_sample sample, sf_gradient_rows rows,
                                       sf_scale scale, sf_entry *restrict entries)
{
    size_t total = 0;
    for (size_t first = 0; first < rows.count; first += DRAW_RUN) {
        const size_t count = rows.count - first < DRAW_RUN ? rows.count - first : DRAW_RUN;
        uint8_t drawn[DRAW_RUN];
        mark_drawn(sample, rows, first, count, drawn);

        uint32_t indices[DRAW_RUN];
        sf_gradient taken[DRAW_RUN];
        size_t kept = 0;
        for (size_t r = 0; r < count; r += DRAW_WORD) {
            for (uint64_t word = word_of_marks(drawn + r); word; word &= word - 1) {
                indices[kept] = (uint32_t)(first + r) + (uint32_t)__builtin_ctzll(word);
                taken[kept] = rows.gradients[indices[kept]];
                kept++;
            }
        }
        for (size_t i = 0; i < kept; i++) taken[i] = sf_reweighted(sample, taken[i]);
        for (size_t i = 0; i < kept; i++)
            entries[total + i] = sf_entry_of(indices[i], taken[i], scale);
        for (size_t i = 0; scale.g == 0 && i < kept; i++) rows.gradients[indices[i]] = taken[i];
        total += kept;
    }
    return total;
}

#endif
