#include "trees/splits.h"

#include "core/memory.h"

static sf_cut best_cut(const sf_kernels *kernels, const sf_split_rules *rules,
                       const sf_ordered_bins *node, bool missing_left)
{
    size_t count;
    const sf_pair start = missing_left ? node->bins[0] : (sf_pair){0};
    const double score =
        kernels->scan_splits(node->ordered, node->count, start, node->total, rules, &count);
    return (sf_cut){score, (uint32_t)count, missing_left};
}

typedef struct {
    double key;
    size_t bin;
} ranked_bin;

/* Merges from[first .. middle) and from[middle .. end) into the same places of `to`. */
static void merge(const ranked_bin *from, size_t first, size_t middle, size_t end, ranked_bin *to)
{
    size_t a = first, b = middle, place = first;
    while (a < middle && b < end) {
        const bool second = sf_level_precedes(from[b].key, from[b].bin, from[a].key, from[a].bin);
        to[place++] = from[second ? b : a];
        a += !second, b += second;
    }
    while (a < middle) to[place++] = from[a++];
    while (b < end) to[place++] = from[b++];
}

/* Lists the levels that the node holds, and returns how many they are. */
static size_t order_levels(const sf_pair *bins, size_t bin_count, uint8_t *levels, sf_pair *ordered)
{
    ranked_bin lists[2][SF_MAX_BINS] = {0};
    size_t count = 0, sorted = 0;
    for (size_t bin = 1; bin < bin_count; bin++)
        if (!sf_pair_is_empty(bins[bin]))
            lists[0][count++] = (ranked_bin){sf_level_key(bins[bin]), bin};
    for (size_t width = 1; width < count; width *= 2, sorted = !sorted)
        for (size_t first = 0; first < count; first += 2 * width)
            merge(lists[sorted], first, sf_min(first + width, count),
                  sf_min(first + 2 * width, count), lists[!sorted]);
    for (size_t i = 0; i < count; i++) {
        levels[i] = (uint8_t)lists[sorted][i].bin;
        ordered[i] = bins[levels[i]];
    }
    return count;
}

void sf_split_improve(sf_split *best, const sf_kernels *kernels, const sf_split_rules *rules,
                      const sf_feature_bins *kind, size_t feature, const sf_pair *bins)
{
    uint8_t levels[SF_MAX_BINS];
    sf_pair ordered[SF_MAX_BINS];
    sf_ordered_bins node = {.bins = bins,
                            .ordered = kind->has_levels ? ordered : bins + 1,
                            .levels = levels,
                            .bin_count = kind->bin_count,
                            .count = kind->bin_count - 1,
                            .has_levels = kind->has_levels};
    if (node.has_levels) node.count = order_levels(bins, node.bin_count, levels, ordered);
    for (size_t bin = 0; bin < node.bin_count; bin++)
        node.total = sf_pair_add(node.total, bins[bin]);

    sf_cut cut = best_cut(kernels, rules, &node, false);
    if (!sf_pair_is_empty(bins[0])) {
        const sf_cut with_missing = best_cut(kernels, rules, &node, true);
        if (sf_cut_beats(with_missing, cut)) cut = with_missing;
    }
    const double gain = sf_cut_gain(cut, node.total, rules);
    if (sf_gain_beats(gain, feature, best->gain, best->feature))
        *best = sf_split_at(&node, feature, cut, gain);
}

void sf_split_keep_better(void *best, const void *other)
{
    sf_split *own = best;
    const sf_split *rival = other;
    if (sf_gain_beats(rival->gain, rival->feature, own->gain, own->feature)) *own = *rival;
}
