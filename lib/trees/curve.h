/* A score for each round, and the rule of early stopping. Nothing here is collective. */
#ifndef SF_TREES_CURVE_H
#define SF_TREES_CURVE_H

#include "trees/settings.h"

/* Starts as {0}. */
typedef struct {
    double *scores; /* [rounds]; release with free() */
    size_t rounds;
    size_t best; /* the first round with the least score, from 0 */
} sf_curve;

void sf_curve_add(sf_curve *curve, double score);

/* Adds the first `rounds` scores at `path`, or for SF_ANY_COUNT all of them. */
sf_status sf_curve_restore(sf_curve *curve, const sf_record *group, const char *path, size_t rounds,
                           sf_error *error);

/* The rounds that must be grown in all, whatever they will score. Boosting ends when the curve has
 * as many. */
size_t sf_curve_horizon(const sf_curve *curve, const sf_tree_settings *settings);

/* The rounds that a model keeps if it ends here. */
static inline size_t sf_curve_kept(const sf_curve *curve, const sf_tree_settings *settings)
{
    return settings->early_stopping > 0 ? curve->best + 1 : curve->rounds;
}

#endif
