/* What a set of rows is worth as a leaf, by XGBoost's formulas. Also compiled as OpenCL C. */
#ifndef SF_KERNELS_SCORE_H
#define SF_KERNELS_SCORE_H

#include <math.h>

#include "core/bits.h"
#include "kernels/tree_types.h"

/* AVX2 has no such conversion. Each half is placed in the fraction of a power of two, which is
 * exact, and their sum rounds once, as a cast does. */
static inline double sf_double_of_integer(int64_t value)
{
#if defined(__AVX2__) && !defined(__AVX512DQ__) && !defined(__OPENCL_VERSION__)
    const double high = sf_double_of(((uint64_t)value >> 32) ^ UINT64_C(0x4530000080000000));
    const double low = sf_double_of(((uint64_t)value & UINT32_MAX) | UINT64_C(0x4330000000000000));
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
#else
    return (double)value;
#endif
}

/* The gradient sum, moved toward zero by l1. */
static inline double sf_shrunk_gradient(int64_t g, const sf_split_rules *rules)
{
    const double sum = sf_double_of_integer(g) * rules->unit.g, excess = fabs(sum) - rules->l1;
    return copysign(excess > 0 ? excess : 0, sum);
}

static inline double sf_hessian(int64_t h, const sf_split_rules *rules)
{
    return sf_double_of_integer(h) * rules->unit.h;
}

static inline bool sf_rules_are_free(const sf_split_rules *rules)
{
    return rules->direction == 0 && rules->bounds.lowest == -INFINITY &&
           rules->bounds.highest == INFINITY;
}

static inline double sf_leaf_weight(sf_pair sum, const sf_split_rules *rules)
{
    const double curvature = sf_hessian(sum.h, rules) + rules->l2;
    const double weight = curvature > 0 ? -sf_shrunk_gradient(sum.g, rules) / curvature : 0;
    return weight < rules->bounds.lowest    ? rules->bounds.lowest
           : weight > rules->bounds.highest ? rules->bounds.highest
                                            : weight;
}

/* Twice the loss that a leaf saves. `free` is sf_rules_are_free, which allows a shorter formula. */
static inline double sf_leaf_score(sf_pair sum, const sf_split_rules *rules, bool free)
{
    const double curvature = sf_hessian(sum.h, rules) + rules->l2;
    if (free) {
        const double g = sf_shrunk_gradient(sum.g, rules);
        return g * g / curvature;
    }
    const double weight = sf_leaf_weight(sum, rules);
    return -weight * (2 * sf_double_of_integer(sum.g) * rules->unit.g + curvature * weight) -
           2 * rules->l1 * fabs(weight);
}

/* Of both sides, or −∞ if the rules forbid the split. */
static inline double sf_split_score(sf_pair left, sf_pair right, const sf_split_rules *rules,
                                    bool free)
{
    const double left_h = sf_hessian(left.h, rules), right_h = sf_hessian(right.h, rules);
    const double lighter = left_h < right_h ? left_h : right_h;
    const double score = sf_leaf_score(left, rules, free) + sf_leaf_score(right, rules, free);
    const bool in_order =
        free ||
        rules->direction * (sf_leaf_weight(right, rules) - sf_leaf_weight(left, rules)) >= 0;
    return ((lighter > 0) & (lighter >= rules->min_child_weight) & in_order) ? score : -INFINITY;
}

#endif
