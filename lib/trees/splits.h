/* The best split of a node on one feature. Nothing here is collective. */
#ifndef SF_TREES_SPLITS_H
#define SF_TREES_SPLITS_H

#include "kernels/choice.h"
#include "trees/binning.h"

/* Replaces `best` if the feature's own best split is better. */
void sf_split_improve(sf_split *best, const sf_kernels *kernels, const sf_split_rules *rules,
                      const sf_feature_bins *kind, size_t feature, const sf_pair *bins);

/* Keeps the higher gain, and of equal ones the lower feature. */
void sf_split_keep_better(void *best, const void *other);

#endif
