/* The best split of a node on one feature. Nothing here is collective. */
#ifndef SF_TREES_SPLITS_H
#define SF_TREES_SPLITS_H

#include "trees/binning.h"

/* With a gain of 0 there is no split, and all of the node is on the right. */
typedef struct {
    double gain;
    size_t feature;
    sf_pair left, right;
    sf_bin_set goes_left;
} sf_split;

/* Loses to that of any feature. */
#define SF_NO_SPLIT ((sf_split){.feature = SIZE_MAX})

/* Replaces `best` if the feature's own best split is better.
 *
 * Missing values go to the side that gains more. Where the node has none, they, and levels that it
 * lacks, go to the heavier side. */
void sf_split_improve(sf_split *best, const sf_kernels *kernels, const sf_split_rules *rules,
                      const sf_feature_bins *kind, size_t feature, const sf_pair *bins);

/* Keeps the higher gain, and of equal ones the lower feature. */
void sf_split_keep_better(void *best, const void *other);

#endif
