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

SF_SPECIALISED double scan_with(bool free, sf_cuts cuts, sf_pair total, sf_split_rules rules,
                                size_t *best)
{
    int64_t scores[SF_MAX_BINS], highest = flip_negative((int64_t)sf_bits_of(-INFINITY));
    for (size_t k = 0; k < cuts.count; k++) {
        const sf_pair left = sf_pair_subtract(cuts.running[k], cuts.offset);
        scores[k] = flip_negative((int64_t)sf_bits_of(
            sf_split_score(left, sf_pair_subtract(total, left), &rules, free) + 0.0));
        highest = scores[k] > highest ? scores[k] : highest;
    }

    *best = 0;
    while (*best + 1 < cuts.count && scores[*best] != highest) ++*best;
    return sf_double_of((uint64_t)flip_negative(highest));
}

static inline double generic_scan_cuts(sf_cuts cuts, sf_pair total, const sf_split_rules *rules,
                                       size_t *best)
{
    return sf_rules_are_free(rules) ? scan_with(true, cuts, total, *rules, best)
                                    : scan_with(false, cuts, total, *rules, best);
}

static inline uint32_t passes_screen(float g, float h, sf_cut_screen screen)
{
    const float a = h * screen.h_scale + screen.h_base, p = a * (1 - a),
                d = g * screen.g_scale - a * screen.slope;
    return (p >= screen.least_balance) & (d * d >= p * screen.bar - SF_SCREEN_SLACK);
}

static inline uint32_t generic_screen_cuts(sf_cuts cuts, const sf_cut_screen *screen)
{
    uint32_t passed = 0;
    for (size_t k = 0; k < cuts.count; k++) {
        const sf_pair left = sf_pair_subtract(cuts.running[k], cuts.offset);
        passed |= passes_screen((float)left.g, (float)left.h, *screen) << k / SF_CUT_GROUP;
    }
    return passed;
}

/* Only numbers of 32 bits are converted, which any vectors can do. With 2³¹ added, a word is its
 * high half times 2³², plus its low half less 2³¹; for a small one the first part is then 0, and
 * nothing cancels. */
static inline bool generic_screen_packed(sf_packed_cuts cuts, const sf_cut_screen *screen)
{
    const uint32_t half = UINT32_C(1) << 31, h_mask = (UINT32_C(1) << cuts.g_shift) - 1;
    const uint64_t bias = half - cuts.offset;
    sf_cut_screen own = *screen;
    own.g_scale /= (float)(h_mask + 1);
    uint32_t passed = 0;
    for (size_t k = 0; k < cuts.count; k++) {
        const uint64_t word = cuts.running[k] + bias;
        const uint32_t high = (uint32_t)(word >> 32), low = (uint32_t)word;
        const float g = (float)(int32_t)high * 0x1p32F + (float)(int32_t)((low ^ half) & ~h_mask);
        passed |= passes_screen(g, (float)(int32_t)(low & h_mask), own);
    }
    return passed;
}

#endif
