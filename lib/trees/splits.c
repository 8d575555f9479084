#include "trees/splits.h"

#include "kernels/score.h"

/* A gain below this part of the score may be nothing but rounding. */
static const double least_relative_gain = 1e-14;

/* The first `count` of some ordered bins go left, and perhaps the missing bin. */
typedef struct {
    double score;
    size_t count;
    bool missing_left;
} prefix;

static bool is_empty(sf_pair bin)
{
    return bin.g == 0 && bin.h == 0;
}

static prefix best_prefix(const sf_kernels *kernels, const sf_split_rules *rules,
                          const sf_pair *bins, size_t count, sf_pair missing, sf_pair total)
{
    prefix best = {0}, other = {.score = -INFINITY, .missing_left = true};
    best.score = kernels->scan_splits(bins, count, (sf_pair){0}, total, rules, &best.count);
    if (!is_empty(missing))
        other.score = kernels->scan_splits(bins, count, missing, total, rules, &other.count);
    return other.score > best.score ? other : best;
}

typedef struct {
    double key;
    size_t bin;
} ranked_bin;

/* Lists the levels that the node holds by their unpenalised leaf values. A score is convex in its
 * sums whatever l1 and l2 are, so the best set is a prefix of that order. */
static size_t order_levels(const sf_pair *bins, size_t bin_count, ranked_bin *order,
                           sf_pair *ordered)
{
    size_t count = 0;
    for (size_t bin = 1; bin < bin_count; bin++) {
        if (is_empty(bins[bin])) continue;
        const double hessian = bins[bin].h > 0 ? (double)bins[bin].h : 1;
        const ranked_bin level = {-(double)bins[bin].g / hessian, bin};
        size_t place = count++;
        for (; place > 0 && order[place - 1].key > level.key; place--)
            order[place] = order[place - 1];
        order[place] = level;
    }
    for (size_t i = 0; i < count; i++) ordered[i] = bins[order[i].bin];
    return count;
}

/* Any cut in a run of empty bins divides the node alike; the middle one is fairest to unseen
 * values. */
static size_t centre_cut(const sf_pair *bins, size_t count, size_t cut)
{
    size_t end = cut;
    while (end + 1 < count && is_empty(bins[end])) end++;
    return cut == 0 ? 0 : (cut + end) / 2;
}

static bool beats(double gain, size_t feature, const sf_split *other)
{
    return gain > other->gain || (gain == other->gain && feature < other->feature);
}

void sf_split_improve(sf_split *best, const sf_kernels *kernels, const sf_split_rules *rules,
                      const sf_feature_bins *kind, size_t feature, const sf_pair *bins)
{
    const size_t bin_count = kind->bin_count;
    const bool has_levels = kind->has_levels;
    sf_pair total = {0};
    for (size_t bin = 0; bin < bin_count; bin++) total = sf_pair_add(total, bins[bin]);
    if (beats(0, feature, best)) *best = (sf_split){.feature = feature, .right = total};

    ranked_bin order[SF_MAX_BINS];
    sf_pair levels[SF_MAX_BINS];
    const size_t count = has_levels ? order_levels(bins, bin_count, order, levels) : bin_count - 1;
    const sf_pair *ordered = has_levels ? levels : bins + 1;
    prefix cut = best_prefix(kernels, rules, ordered, count, bins[0], total);
    if (cut.score == -INFINITY) return;
    const double gain = cut.score - sf_leaf_score(total, rules, sf_rules_are_free(rules));
    if (!(gain > least_relative_gain * fabs(cut.score)) || !beats(gain, feature, best)) return;

    if (!has_levels) cut.count = centre_cut(ordered, count, cut.count);
    *best = (sf_split){
        .gain = gain, .feature = feature, .left = cut.missing_left ? bins[0] : (sf_pair){0}};
    for (size_t i = 0; i < cut.count; i++) {
        best->left = sf_pair_add(best->left, ordered[i]);
        sf_bin_set_add(&best->goes_left, has_levels ? order[i].bin : i + 1);
    }
    best->right = sf_pair_subtract(total, best->left);

    const bool unseen_left = is_empty(bins[0]) ? best->left.h > best->right.h : cut.missing_left;
    for (size_t bin = 0; unseen_left && bin < (has_levels ? bin_count : 1); bin++)
        if (bin == 0 || is_empty(bins[bin])) sf_bin_set_add(&best->goes_left, bin);
}

void sf_split_keep_better(void *best, const void *other)
{
    const sf_split *rival = other;
    if (beats(rival->gain, rival->feature, best)) *(sf_split *)best = *rival;
}
