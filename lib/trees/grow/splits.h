/* The best split of a node among its histograms. Nothing here is collective. */
#ifndef SF_TREES_GROW_SPLITS_H
#define SF_TREES_GROW_SPLITS_H

#include "kernels/choice.h"
#include "model/trees/binning.h"

/* running[k] = the sum of the bins up to and with k. Those of a node less those of its child are
 * those of its other child. */
void sf_running_sums(const sf_pair *bins, size_t count, sf_pair *running);

/* With a count of 0, a search tries every cut. Otherwise it tries so many of each feature, which
 * are drawn by the key and the node's sums, and so are the same on any layout. */
typedef struct {
    size_t count;
    uint64_t key;
} sf_random_cuts;

/* Of one node, over some features. The members are private. */
typedef struct {
    const sf_kernels *kernels;
    sf_split_rules rules;
    sf_random_cuts random_cuts;
    sf_split *best;
    sf_cut_screen screen;
    bool has_screen;

    /* The best so far, whose bins are given their sides only if it stays so. */
    const sf_feature_bins *best_bins;
    sf_cut cut;
    sf_pair running[SF_MAX_BINS];
} sf_split_search;

/* At the end, `best` is replaced if a feature that was tried has a better split. */
void sf_split_search_begin(sf_split_search *search, const sf_kernels *kernels,
                           const sf_split_rules *rules, sf_random_cuts random_cuts, sf_split *best);
void sf_split_search_end(const sf_split_search *search);

/* `running` are the sums of the feature's bins. */
void sf_split_search_try(sf_split_search *search, const sf_feature_bins *feature_bins,
                         size_t feature, double direction, const sf_pair *running);

/* The same for sums in packed words, which it mostly rules out as they are. */
void sf_split_search_try_packed(sf_split_search *search, const sf_feature_bins *feature_bins,
                                size_t feature, double direction, const uint64_t *running,
                                unsigned g_shift);

/* Keeps the higher gain, and of equal ones the lower feature. */
void sf_split_keep_better(void *best, const void *other);

#endif
