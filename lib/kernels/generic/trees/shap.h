/* The arithmetic that model/trees/shap.c explains, for a run of rows at once. */
#ifndef SF_KERNELS_GENERIC_TREES_SHAP_H
#define SF_KERNELS_GENERIC_TREES_SHAP_H

#include "kernels/generic/lanes.h"

static void shap_visit(const sf_shap_walk *walk, const sf_shap_split *split, sf_run_values *here,
                       sf_run_values *space);

/* Each row's z. */
static inline void shap_deviations(const sf_shap_split *split, size_t run, double *restrict z)
{
    const double first = split->ratios[1], second = -split->ratios[0];
    const uint8_t bit = (uint8_t)(1 << run);
    for (size_t r = 0; r < SF_LABEL_RUN; r++) {
        const double otherwise = split->rows[1].bytes[r] & bit ? second : 0;
        z[r] = split->rows[0].bytes[r] & bit ? first : otherwise;
    }
}

/* For a split of which so many `sides` are splits too. `here` is [points]; it comes with the chance
 * to reach the split, and leaves with the value that is expected below it. */
SF_SPECIALISED void shap_split(size_t sides, const sf_shap_walk *walk, const sf_shap_split *split,
                               sf_run_values *restrict here, sf_run_values *restrict space)
{
    const size_t count = walk->rule->count;
    const double *points = walk->rule->points, share = split->share;
    const double ratios[] = {split->ratios[0], split->ratios[1]},
                 values[] = {split->values[0], split->values[1]};
    sf_run_values z, *first = space, *second = space + count;
    shap_deviations(split, walk->run, z.of);

    for (size_t k = 0; sides > 0 && k < count; k++) {
        const double t = points[k], slope = t * (1 / (share * (1 - t) + t));
#pragma omp simd
        for (size_t r = 0; r < SF_LABEL_RUN; r++) {
            const double reach = here[k].of[r], pull = z.of[r] * slope;
            first[k].of[r] = reach * (ratios[0] + pull);
            if (sides > 1) second[k].of[r] = reach * (ratios[1] - pull);
        }
    }
    for (size_t side = 0; side < sides; side++)
        shap_visit(walk, &walk->splits[split->below[side]], space + side * count,
                   space + sides * count);

    sf_run_values integral;
#pragma omp simd
    for (size_t r = 0; r < SF_LABEL_RUN; r++) integral.of[r] = 0;
    for (size_t k = 0; k < count; k++) {
        const double t = points[k], inverse = 1 / (share * (1 - t) + t);
        const double slope = t * inverse, scale = share * inverse * inverse;
#pragma omp simd
        for (size_t r = 0; r < SF_LABEL_RUN; r++) {
            const double a = sides > 0 ? first[k].of[r] : values[0],
                         b = sides > 1 ? second[k].of[r] : values[1], pull = z.of[r] * slope;
            integral.of[r] += here[k].of[r] * (scale * (a - b));
            here[k].of[r] = a * (ratios[0] + pull) + b * (ratios[1] - pull);
        }
    }
    double *credits = walk->credits[split->feature].of;
#pragma omp simd
    for (size_t r = 0; r < SF_LABEL_RUN; r++) credits[r] += z.of[r] * integral.of[r];
}

static void shap_visit(const sf_shap_walk *walk, const sf_shap_split *split, sf_run_values *here,
                       sf_run_values *space)
{
    if (split->below[1])
        shap_split(2, walk, split, here, space);
    else if (split->below[0])
        shap_split(1, walk, split, here, space);
    else
        shap_split(0, walk, split, here, space);
}

static inline void generic_shap(const sf_shap_walk *walk, sf_run_values *space)
{
    const sf_quadrature *rule = walk->rule;
    for (size_t k = 0; k < rule->count; k++)
        for (size_t r = 0; r < SF_LABEL_RUN; r++) space[k].of[r] = rule->weights[k];
    shap_visit(walk, walk->splits, space, space + rule->count);
}

#endif
