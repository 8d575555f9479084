#ifndef SF_KERNELS_GENERIC_SPLITS_H
#define SF_KERNELS_GENERIC_SPLITS_H

#include "core/bits.h"
#include "kernels/score.h"

static inline double generic_scan_splits(const sf_pair *bins, size_t count, sf_pair start,
                                         sf_pair total, const sf_split_rules *shared_rules,
                                         size_t *best)
{
    const sf_split_rules rules = *shared_rules;
    int64_t left_g[SF_MAX_BINS], left_h[SF_MAX_BINS];
    for (size_t k = 0; k < count; k++) {
        left_g[k] = start.g;
        left_h[k] = start.h;
        start = sf_pair_add(start, bins[k]);
    }

    /* Scores are never negative, so their bits order them, and an integer maximum vectorises. */
    int64_t scores[SF_MAX_BINS], highest = 0;
    for (size_t k = 0; k < count; k++) {
        const sf_pair left = {left_g[k], left_h[k]}, right = sf_pair_subtract(total, left);
        const double lighter = sf_hessian(left.h < right.h ? left.h : right.h, &rules);
        const double score = sf_leaf_score(left, &rules) + sf_leaf_score(right, &rules);
        const bool allowed = (lighter > 0) & (lighter >= rules.min_child_weight);
        scores[k] = (int64_t)sf_bits_of(allowed ? score : 0);
        highest = scores[k] > highest ? scores[k] : highest;
    }

    *best = 0;
    while (*best + 1 < count && scores[*best] != highest) ++*best;
    return sf_double_of((uint64_t)highest);
}

#endif
