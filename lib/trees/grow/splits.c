#include "trees/grow/splits.h"

#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "kernels/score.h"
#include "kernels/screen.h"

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

/* Lists the levels that the node holds, and returns how many they are. Unless `shuffle` is 0, it
 * is the key of a random order. */
static size_t order_levels(const sf_pair *bins, size_t bin_count, uint64_t shuffle, uint8_t *levels,
                           sf_pair *ordered)
{
    ranked_bin lists[2][SF_MAX_BINS] = {0};
    size_t count = 0, sorted = 0;
    for (size_t bin = 1; bin < bin_count; bin++)
        if (!sf_pair_is_empty(bins[bin]))
            lists[0][count++] = (ranked_bin){
                shuffle ? (double)sf_random(shuffle, bin) : sf_level_key(bins[bin]), bin};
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

void sf_running_sums(const sf_pair *bins, size_t count, sf_pair *running)
{
    sf_pair sum = {0};
    for (size_t bin = 0; bin < count; bin++) running[bin] = sum = sf_pair_add(sum, bins[bin]);
}

/* A histogram bin by bin, and its order. */
typedef struct {
    sf_pair bins[SF_MAX_BINS], ordered[SF_MAX_BINS];
    uint8_t levels[SF_MAX_BINS];
} laid_out;

static sf_ordered_bins lay_out(const sf_feature_bins *feature_bins, const sf_pair *running,
                               uint64_t shuffle, laid_out *space)
{
    space->bins[0] = running[0];
    for (size_t bin = 1; bin < feature_bins->bin_count; bin++)
        space->bins[bin] = sf_pair_subtract(running[bin], running[bin - 1]);
    const bool is_unordered = sf_bins_are_unordered(feature_bins);
    return (sf_ordered_bins){.bins = space->bins,
                             .ordered = is_unordered ? space->ordered : space->bins + 1,
                             .levels = space->levels,
                             .bin_count = feature_bins->bin_count,
                             .count = is_unordered
                                          ? order_levels(space->bins, feature_bins->bin_count,
                                                         shuffle, space->levels, space->ordered)
                                          : feature_bins->bin_count - 1,
                             .has_levels = is_unordered,
                             .total = running[feature_bins->bin_count - 1]};
}

/* `running` starts with the missing bin. Cuts that cannot lead may be passed over. */
static sf_cut best_cut(const sf_split_search *search, const sf_pair *running, size_t count,
                       bool missing_left)
{
    sf_cuts cuts = {running, count, missing_left ? (sf_pair){0} : running[0]};
    const uint32_t groups = search->kernels->screen_cuts(cuts, &search->screen);
    if (!groups) return (sf_cut){-INFINITY, 0, missing_left};

    const size_t first = SF_CUT_GROUP * (size_t)__builtin_ctz(groups),
                 end = SF_CUT_GROUP * (size_t)(32 - __builtin_clz(groups));
    cuts.running += first;
    cuts.count = sf_min(end, count) - first;
    size_t best;
    const double score = search->kernels->scan_cuts(cuts, running[count], &search->rules, &best);
    return (sf_cut){score, (uint32_t)(first + best), missing_left};
}

static uint64_t key_of(const sf_split_search *search, size_t feature, sf_pair total)
{
    return sf_random(sf_random(search->random_cuts.key, feature), (uint64_t)total.g);
}

/* The order of levels by their sums fits noise, wherever it is cut. So random cuts mostly get a
 * random order, and the best one just often enough to find a pattern among many levels, in nodes
 * whose levels have some weight. `l2` stands for the hessian of about one row. */
static uint64_t shuffle_of(const sf_split_search *search, size_t feature, size_t bin_count,
                           sf_pair total)
{
    enum { ONE_BEST_ORDER_IN = 4, LEAST_LEVEL_ROWS = 50 };
    if (search->random_cuts.count == 0) return 0;
    const uint64_t key = key_of(search, feature, total);
    const double least = (double)(LEAST_LEVEL_ROWS * bin_count) * search->rules.l2;
    return key % ONE_BEST_ORDER_IN == 0 && sf_hessian(total.h, &search->rules) >= least ? 0 : ~key;
}

/* The first of running[0 .. count] whose hessians come to `least`, or else the last. */
static size_t first_reaching(const sf_pair *running, size_t count, int64_t least)
{
    size_t first = 0;
    for (size_t left = count + 1; left > 1; left -= left / 2)
        first += running[first + left / 2 - 1].h < least ? left / 2 : 0;
    return first;
}

/* The cuts are drawn evenly from those with rows on both sides. If the node has missing values, the
 * cut at 0, which sets them apart, is among those. */
static sf_cut best_random_cut(const sf_split_search *search, size_t feature, const sf_pair *running,
                              size_t count)
{
    const sf_split_rules *rules = &search->rules;
    const sf_pair missing = running[0], total = running[count];
    const bool has_missing = !sf_pair_is_empty(missing), is_free = sf_rules_are_free(rules);
    const size_t first = first_reaching(running, count, missing.h + 1),
                 end = first_reaching(running, count, total.h),
                 between = end > first ? end - first : 0, choices = between + has_missing;
    const uint64_t key = key_of(search, feature, total);
    sf_cut best = {.score = -INFINITY};
    for (size_t i = 0; choices > 0 && i < search->random_cuts.count; i++) {
        const size_t choice = (sf_random(key, i) >> 32) * choices >> 32;
        const uint32_t at = choice < between ? (uint32_t)(first + choice) : 0;
        for (uint32_t missing_left = 0; missing_left <= has_missing; missing_left++) {
            const sf_pair left =
                missing_left ? running[at] : sf_pair_subtract(running[at], missing);
            const sf_cut cut = {sf_split_score(left, sf_pair_subtract(total, left), rules, is_free),
                                at, missing_left};
            if (sf_cut_beats(cut, best)) best = cut;
        }
    }
    return best;
}

static sf_cut best_in_order(const sf_split_search *search, size_t feature, const sf_pair *running,
                            size_t count)
{
    if (search->random_cuts.count > 0) return best_random_cut(search, feature, running, count);
    const sf_cut cut = best_cut(search, running, count, false);
    if (sf_pair_is_empty(running[0])) return cut;
    const sf_cut with_missing = best_cut(search, running, count, true);
    return sf_cut_beats(with_missing, cut) ? with_missing : cut;
}

static sf_cut best_set_of_levels(const sf_split_search *search, const sf_feature_bins *feature_bins,
                                 size_t feature, const sf_pair *running)
{
    laid_out space;
    const sf_ordered_bins node = lay_out(
        feature_bins, running,
        shuffle_of(search, feature, feature_bins->bin_count, running[feature_bins->bin_count - 1]),
        &space);
    sf_pair in_order[SF_MAX_BINS];
    in_order[0] = running[0];
    for (size_t i = 0; i < node.count; i++)
        in_order[i + 1] = sf_pair_add(in_order[i], node.ordered[i]);
    return best_in_order(search, feature, in_order, node.count);
}

void sf_split_search_begin(sf_split_search *search, const sf_kernels *kernels,
                           const sf_split_rules *rules, sf_random_cuts random_cuts, sf_split *best)
{
    search->kernels = kernels;
    search->rules = *rules;
    search->random_cuts = random_cuts;
    search->best = best;
    search->has_screen = false;
    search->best_bins = NULL;
}

static void begin_feature(sf_split_search *search, double direction, sf_pair total)
{
    search->rules.direction = direction;
    if (!search->has_screen && search->random_cuts.count == 0)
        search->screen = sf_cut_screen_for(total, search->best->gain, &search->rules);
    search->has_screen = true;
}

void sf_split_search_try(sf_split_search *search, const sf_feature_bins *feature_bins,
                         size_t feature, double direction, const sf_pair *running)
{
    sf_split *best = search->best;
    const size_t count = feature_bins->bin_count - 1;
    begin_feature(search, direction, running[count]);
    const sf_cut cut = sf_bins_are_unordered(feature_bins)
                           ? best_set_of_levels(search, feature_bins, feature, running)
                           : best_in_order(search, feature, running, count);
    const double gain = sf_cut_gain(cut, running[count], &search->rules);
    if (!sf_gain_beats(gain, feature, best->gain, best->feature)) return;
    best->gain = gain;
    best->feature = feature;
    search->has_screen = false;
    search->best_bins = feature_bins;
    search->cut = cut;
    memcpy(search->running, running, feature_bins->bin_count * sizeof *running);
}

/* With the missing bin on either side. */
static bool any_cut_passes(const sf_split_search *search, sf_packed_cuts cuts)
{
    if (search->kernels->screen_packed(cuts, &search->screen)) return true;
    if (cuts.offset == 0) return false;
    cuts.offset = 0;
    return search->kernels->screen_packed(cuts, &search->screen);
}

void sf_split_search_try_packed(sf_split_search *search, const sf_feature_bins *feature_bins,
                                size_t feature, double direction, const uint64_t *running,
                                unsigned g_shift)
{
    const size_t count = feature_bins->bin_count - 1;
    const bool needs_gain = !sf_gain_beats(0, feature, search->best->gain, search->best->feature);
    const sf_pair total = sf_word_unpack(running[count], g_shift);
    if (needs_gain && sf_hessian(total.h, &search->rules) < 2 * search->rules.min_child_weight)
        return;
    if (needs_gain && search->random_cuts.count == 0 && !sf_bins_are_unordered(feature_bins)) {
        begin_feature(search, direction, total);
        if (!any_cut_passes(search, (sf_packed_cuts){running, count, running[0], g_shift})) return;
    }
    _Alignas(64) sf_pair pairs[SF_MAX_BINS];
    search->kernels->expand(running, count + 1, g_shift, pairs);
    sf_split_search_try(search, feature_bins, feature, direction, pairs);
}

void sf_split_search_end(const sf_split_search *search)
{
    if (!search->best_bins) return;
    laid_out space = {0};
    const sf_pair total = search->running[search->best_bins->bin_count - 1];
    const uint64_t shuffle =
        shuffle_of(search, search->best->feature, search->best_bins->bin_count, total);
    const sf_ordered_bins node = lay_out(search->best_bins, search->running, shuffle, &space);
    *search->best = sf_split_at(&node, search->best->feature, search->cut, search->best->gain);
}

void sf_split_keep_better(void *best, const void *other)
{
    sf_split *own = best;
    const sf_split *rival = other;
    if (sf_gain_beats(rival->gain, rival->feature, own->gain, own->feature)) *own = *rival;
}
