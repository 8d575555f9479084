/* What a set of rows is worth as a leaf, by XGBoost's formulas. */
#ifndef SF_KERNELS_SCORE_H
#define SF_KERNELS_SCORE_H

#include <math.h>

#include "kernels/kernels.h"

/* The gradient sum, moved toward zero by l1. */
static inline double sf_shrunk_gradient(int64_t g, const sf_split_rules *rules)
{
    const double sum = (double)g * rules->unit.g, excess = fabs(sum) - rules->l1;
    return copysign(excess > 0 ? excess : 0, sum);
}

static inline double sf_hessian(int64_t h, const sf_split_rules *rules)
{
    return (double)h * rules->unit.h;
}

/* These two need h > 0 or l2 > 0. */
static inline double sf_leaf_score(sf_pair sum, const sf_split_rules *rules)
{
    const double g = sf_shrunk_gradient(sum.g, rules);
    return g * g / (sf_hessian(sum.h, rules) + rules->l2);
}

static inline double sf_leaf_weight(sf_pair sum, const sf_split_rules *rules)
{
    return -sf_shrunk_gradient(sum.g, rules) / (sf_hessian(sum.h, rules) + rules->l2);
}

#endif
