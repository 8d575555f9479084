#ifndef SF_KERNELS_GENERIC_SPLITS_H
#define SF_KERNELS_GENERIC_SPLITS_H

#include "core/bits.h"
#include "kernels/generic/lanes.h"
#include "kernels/score.h"

/* An integer that sorts as the score does, and its own inverse. An integer maximum vectorises. */
static inline int64_t flip_negative(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

SF_SPECIALISED double scan_with(bool free, const sf_pair *bins, size_t count, sf_pair start,
                                sf_pair total, sf_split_rules rules, size_t *best)
{
    int64_t left_g[SF_MAX_BINS], left_h[SF_MAX_BINS];
    for (size_t k = 0; k < count; k++) {
        left_g[k] = start.g;
        left_h[k] = start.h;
        start = sf_pair_add(start, bins[k]);
    }

    int64_t scores[SF_MAX_BINS], highest = flip_negative((int64_t)sf_bits_of(-INFINITY));
    for (size_t k = 0; k < count; k++) {
        const sf_pair left = {left_g[k], left_h[k]};
        scores[k] = flip_negative((int64_t)sf_bits_of(
            sf_split_score(left, sf_pair_subtract(total, left), &rules, free) + 0.0));
        highest = scores[k] > highest ? scores[k] : highest;
    }

    *best = 0;
    while (*best + 1 < count && scores[*best] != highest) ++*best;
    return sf_double_of((uint64_t)flip_negative(highest));
}

static inline double generic_scan_splits(const sf_pair *bins, size_t count, sf_pair start,
                                         sf_pair total, const sf_split_rules *rules, size_t *best)
{
    return sf_rules_are_free(rules) ? scan_with(true, bins, count, start, total, *rules, best)
                                    : scan_with(false, bins, count, start, total, *rules, best);
}

#endif
