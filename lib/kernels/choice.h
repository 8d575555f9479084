/* How a split is chosen from a histogram: the order of levels, the cut, the side of missing values,
 * and every tie. Also compiled as OpenCL C. */
#ifndef SF_KERNELS_CHOICE_H
#define SF_KERNELS_CHOICE_H

#include "kernels/score.h"

/* On a device, a histogram is searched in a work-group's own memory. */
#ifndef SF_LOCAL
#define SF_LOCAL
#endif

/* With a gain of 0 there is no split, and all of the node is on the right. */
typedef struct {
    double gain;
    uint64_t feature;
    sf_pair left, right;
    sf_bin_set goes_left;
} sf_split;

/* Loses to that of any feature. */
#define SF_NO_SPLIT ((sf_split){.feature = UINT64_MAX})

/* A node's histogram of one feature, and the order in which its bins may be cut: that of their
 * values, or for levels that of sf_level_precedes. The missing bin is not in the order, nor is an
 * empty level. */
typedef struct {
    SF_LOCAL const sf_pair *bins;    /* [bin_count] */
    SF_LOCAL const sf_pair *ordered; /* [count] */
    SF_LOCAL const uint8_t *levels;  /* [count] the bin of each, if it has levels */
    size_t bin_count, count;
    bool has_levels;
    sf_pair total;
} sf_ordered_bins;

/* The first `count` of the ordered bins go left, and perhaps the missing bin. */
typedef struct {
    double score;
    uint32_t count, missing_left;
} sf_cut;

static inline bool sf_pair_is_empty(sf_pair bin)
{
    return bin.g == 0 && bin.h == 0;
}

/* A level's unpenalised leaf value. A score is convex in its sums whatever l1 and l2 are, so the
 * best set of levels is a prefix of their order by this key. */
static inline double sf_level_key(sf_pair bin)
{
    return -(double)bin.g / (bin.h > 0 ? (double)bin.h : 1);
}

static inline bool sf_level_precedes(double key, size_t bin, double other_key, size_t other_bin)
{
    return (key < other_key) | ((key == other_key) & (bin < other_bin));
}

/* Of equal scores, that with the missing bin on the right wins, and then the first. */
static inline bool sf_cut_beats(sf_cut a, sf_cut b)
{
    if (a.score != b.score) return a.score > b.score;
    return a.missing_left != b.missing_left ? !a.missing_left : a.count < b.count;
}

static inline bool sf_gain_beats(double gain, uint64_t feature, double other_gain,
                                 uint64_t other_feature)
{
    return gain > other_gain || (gain == other_gain && feature < other_feature);
}

/* 0 if the cut is forbidden, or if its gain may be nothing but rounding. */
static inline double sf_cut_gain(sf_cut cut, sf_pair total, const sf_split_rules *rules)
{
    const double least_relative_gain = 1e-14;
    if (cut.score == -INFINITY) return 0;
    const double gain = cut.score - sf_leaf_score(total, rules, sf_rules_are_free(rules));
    return gain > least_relative_gain * fabs(cut.score) ? gain : 0;
}

/* Any cut in a run of empty bins divides the node alike; the middle one is fairest to unseen
 * values. */
static inline size_t sf_centre_cut(const sf_ordered_bins *node, size_t cut)
{
    size_t end = cut;
    while (end + 1 < node->count && sf_pair_is_empty(node->ordered[end])) end++;
    return cut == 0 ? 0 : (cut + end) / 2;
}

/* `gain` is the cut's. Missing values go to the side that gains more. Where the node has none,
 * they, and levels that it lacks, go to the heavier side. */
static inline sf_split sf_split_at(const sf_ordered_bins *node, uint64_t feature, sf_cut cut,
                                   double gain)
{
    sf_split split = {.gain = gain, .feature = feature, .right = node->total};
    if (gain == 0) return split;

    const size_t count = node->has_levels ? cut.count : sf_centre_cut(node, cut.count);
    if (cut.missing_left) split.left = node->bins[0];
    for (size_t i = 0; i < count; i++) {
        split.left = sf_pair_add(split.left, node->ordered[i]);
        sf_bin_set_add(&split.goes_left, node->has_levels ? node->levels[i] : i + 1);
    }
    split.right = sf_pair_subtract(node->total, split.left);

    const bool unseen_left =
        sf_pair_is_empty(node->bins[0]) ? split.left.h > split.right.h : cut.missing_left;
    for (size_t bin = 0; unseen_left && bin < (node->has_levels ? node->bin_count : 1); bin++)
        if (bin == 0 || sf_pair_is_empty(node->bins[bin])) sf_bin_set_add(&split.goes_left, bin);
    return split;
}

#endif
