/* Which cuts of a node are worth scoring, given the best gain so far.
 *
 * Let G be the node's gradient and C its hessian plus 2·l2. A cut with the gradient g on its left,
 * and there the share a of C, scores G²/C + (g − G·a)² / (C·a·(1 − a)); l1, bounds and a direction
 * only lower that. So it reaches a score T only if
 *
 *     ((g − G·a) / √(T·C))² ≥ a·(1 − a)·(1 − G²/(T·C)).
 *
 * Near equality no term is much above 1, so one fixed slack covers all rounding, even in floats. */
#ifndef SF_KERNELS_SCREEN_H
#define SF_KERNELS_SCREEN_H

#include "kernels/kernels.h"
#include "kernels/score.h"

static inline bool sf_is_moderate(double value)
{
    return value > 0x1p-400 && value < 0x1p400;
}

/* Passes every allowed cut of `total` that gains `gain` or more. */
static inline sf_cut_screen sf_cut_screen_for(sf_pair total, double gain,
                                              const sf_split_rules *rules)
{
    const sf_cut_screen open = {0};
    const double unsplit = sf_leaf_score(total, rules, sf_rules_are_free(rules)),
                 goal = unsplit + gain, curvature = sf_hessian(total.h, rules) + 2 * rules->l2;
    if (!(unsplit >= 0) || !sf_is_moderate(goal) || !sf_is_moderate(curvature)) return open;

    const double g_scale = rules->unit.g / sqrt(goal * curvature),
                 h_scale = rules->unit.h / curvature, slope = (double)total.g * g_scale;
    if (!(g_scale < 0x1p40 && h_scale < 0x1p40 && fabs(slope) <= 1)) return open;

    const double share = (rules->min_child_weight + rules->l2) / curvature,
                 lightest = share < 0.5 ? share : 0.5;
    return (sf_cut_screen){.g_scale = (float)g_scale,
                           .h_scale = (float)h_scale,
                           .h_base = (float)(rules->l2 / curvature),
                           .slope = (float)slope,
                           .least_balance = (float)(lightest * (1 - lightest)) - SF_SCREEN_SLACK,
                           .bar = (float)(1 - slope * slope)};
}

#endif
