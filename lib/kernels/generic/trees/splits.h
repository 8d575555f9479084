#ifndef SF_KERNELS_GENERIC_TREES_SPLITS_H
#define SF_KERNELS_GENERIC_TREES_SPLITS_H

#include <string.h>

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

/* Screens need not have the same bits on every set. */
static inline float multiply_add(float a, float b, float c)
{
#ifdef __FP_FAST_FMAF
    return fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

static inline uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Has its top bit set if the cut fails. */
static inline uint32_t screen_cut(float g, float h, sf_cut_screen screen)
{
    const float a = multiply_add(h, screen.h_scale, screen.h_base), p = multiply_add(-a, a, a),
                d = multiply_add(-a, screen.slope, g * screen.g_scale);
    return bits_of_float(p - screen.least_balance) |
           bits_of_float(multiply_add(-p, screen.bar, multiply_add(d, d, SF_SCREEN_SLACK)));
}

static inline uint32_t generic_screen_cuts(sf_cuts cuts, const sf_cut_screen *screen)
{
    uint32_t passed = 0;
    for (size_t k = 0; k < cuts.count; k++) {
        const sf_pair left = sf_pair_subtract(cuts.running[k], cuts.offset);
        passed |= ~screen_cut((float)left.g, (float)left.h, *screen) >> 31 << k / SF_CUT_GROUP;
    }
    return passed;
}

typedef int32_t half_word __attribute__((may_alias));

/* Only numbers of 32 bits are converted, which any vectors can do. The low half of a word counts as
 * signed, so that for a small word the high one is 0, and nothing cancels. */
static inline uint32_t screen_words(const uint64_t *words, size_t count, int32_t h_mask,
                                    sf_cut_screen screen)
{
    const half_word *halves = (const half_word *)words;
    uint32_t failed = UINT32_MAX;
#pragma omp simd reduction(& : failed)
    for (size_t k = 0; k < count; k++) {
        const int32_t low = halves[2 * k],
                      high = (int32_t)((uint32_t)halves[2 * k + 1] + ((uint32_t)low >> 31));
        failed &= screen_cut(multiply_add((float)high, 0x1p32F, (float)(low & ~h_mask)),
                             (float)(low & h_mask), screen);
    }
    return failed;
}

/* Whole runs are far faster than a rest, so the last one overlaps those before it. */
static inline bool generic_screen_packed(sf_packed_cuts cuts, const sf_cut_screen *screen)
{
    enum { RUN = 16 };
    uint64_t shifted[SF_MAX_BINS];
    for (size_t k = 0; cuts.offset && k < cuts.count; k++)
        shifted[k] = cuts.running[k] - cuts.offset;
    const uint64_t *words = cuts.offset ? shifted : cuts.running;
    const int32_t h_mask = (int32_t)((UINT32_C(1) << cuts.g_shift) - 1);
    sf_cut_screen own = *screen;
    own.g_scale *= (float)(UINT32_C(1) << (31 - cuts.g_shift)) * 0x1p-31F;
    const size_t front = cuts.count < RUN ? cuts.count : cuts.count / RUN * RUN;
    uint32_t failed = screen_words(words, front, h_mask, own);
    if (front < cuts.count) failed &= screen_words(words + cuts.count - RUN, RUN, h_mask, own);
    return !(failed >> 31);
}

#endif
