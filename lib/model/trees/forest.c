#include "model/trees/forest.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

sf_tree *sf_forest_add(sf_forest *forest)
{
    forest->trees = sf_grow(forest->trees, forest->count, sizeof *forest->trees);
    forest->trees[forest->count] = (sf_tree){0};
    return &forest->trees[forest->count++];
}

void sf_forest_cut(sf_forest *forest, size_t count)
{
    while (forest->count > count) sf_tree_free(&forest->trees[--forest->count]);
}

void sf_forest_free(sf_forest *forest)
{
    sf_forest_cut(forest, 0);
    free(forest->trees);
    forest->trees = NULL;
}

/* The stored arrays, with one entry for each node of every tree. */
typedef struct {
    int64_t *feature, *left, *missing_left;
    double *threshold, *value, *gain, *cover;
    int64_t *bin_starts, *left_bins; /* for splits on levels: lists of the bins that go left */
    int64_t *statistic;              /* null without crowded features */
} node_arrays;

/* The bins that go left are those below some bin, so the first that does not names the cut. */
static double threshold_of(const sf_branch *branch, const sf_feature_bins *feature)
{
    const size_t bin = sf_first_right_bin(branch);
    return bin == 1 ? -INFINITY : feature->cuts[bin - 2];
}

static void save_node(const sf_tree *tree, size_t node, const sf_binning *binning, node_arrays *out,
                      size_t at)
{
    const sf_branch *branch = &tree->branches[node];
    const sf_feature_bins *feature = &binning->features[branch->feature];
    const bool leaf = sf_tree_is_leaf(tree, node);
    out->feature[at] = leaf ? -1 : (int64_t)feature->source;
    if (out->statistic)
        out->statistic[at] =
            feature->is_statistic ? (int64_t)(branch->feature - binning->feature_count) : -1;
    out->left[at] = leaf ? -1 : (int64_t)branch->left;
    out->missing_left[at] = !leaf && sf_bin_set_has(&branch->goes_left, 0);
    out->threshold[at] = leaf || feature->has_levels ? NAN : threshold_of(branch, feature);
    out->value[at] = tree->values[node];
    out->gain[at] = tree->gains[node];
    out->cover[at] = tree->covers[node];

    size_t listed = (size_t)out->bin_starts[at];
    for (size_t bin = 1; !leaf && feature->has_levels && bin < feature->bin_count; bin++) {
        if (!sf_bin_set_has(&branch->goes_left, bin)) continue;
        out->left_bins = sf_grow(out->left_bins, listed, sizeof *out->left_bins);
        out->left_bins[listed++] = (int64_t)bin;
    }
    out->bin_starts[at + 1] = (int64_t)listed;
}

void sf_forest_save(const sf_forest *forest, const sf_binning *binning, sf_record *group)
{
    int64_t *starts = sf_record_integers(group, "tree_starts", forest->count + 1);
    for (size_t t = 0; t < forest->count; t++)
        starts[t + 1] = starts[t] + (int64_t)forest->trees[t].node_count;
    const size_t total = (size_t)starts[forest->count];
    node_arrays out = {
        .feature = sf_record_integers(group, "feature", total),
        .left = sf_record_integers(group, "left", total),
        .missing_left = sf_record_integers(group, "missing_left", total),
        .threshold = sf_record_doubles(group, "threshold", total),
        .value = sf_record_doubles(group, "value", total),
        .gain = sf_record_doubles(group, "gain", total),
        .cover = sf_record_doubles(group, "cover", total),
        .bin_starts = sf_record_integers(group, "left_bin_starts", total + 1),
    };
    if (binning->crowded_count > 0) out.statistic = sf_record_integers(group, "statistic", total);
    for (size_t t = 0; t < forest->count; t++)
        for (size_t node = 0; node < forest->trees[t].node_count; node++)
            save_node(&forest->trees[t], node, binning, &out, (size_t)starts[t] + node);
    sf_record_put_integers(group, "left_bins", out.left_bins, (size_t)out.bin_starts[total]);
    free(out.left_bins);
}

/* The bins from 1 whose values are all below the threshold. */
static void add_bins_below(sf_bin_set *set, const double *cuts, double threshold)
{
    size_t end = 1;
    for (size_t step = SF_MAX_BINS / 2; step > 0; step /= 2)
        end += step * (cuts[end + step - 2] <= threshold);
    const uint32_t missing = set->words[0] & 1;
    for (size_t w = 0; w < SF_COUNT(set->words); w++) set->words[w] = -(uint32_t)(w < end / 32);
    set->words[end / 32] = (UINT32_C(1) << end % 32) - 1;
    set->words[0] = (set->words[0] & ~UINT32_C(1)) | missing;
}

static bool restore_split(sf_branch *branch, const sf_feature_bins *feature, const node_arrays *in,
                          size_t at)
{
    if (in->missing_left[at]) sf_bin_set_add(&branch->goes_left, 0);
    for (int64_t i = in->bin_starts[at]; i < in->bin_starts[at + 1]; i++) {
        if (!feature->has_levels || in->left_bins[i] < 1 ||
            in->left_bins[i] >= (int64_t)feature->bin_count)
            return false;
        sf_bin_set_add(&branch->goes_left, (size_t)in->left_bins[i]);
    }
    if (feature->has_levels) return true;
    add_bins_below(&branch->goes_left, feature->cuts, in->threshold[at]);
    return threshold_of(branch, feature) == in->threshold[at];
}

/* Of a split; SF_NOT_FOUND if there is no such column. */
static size_t column_of(const sf_binning *binning, const node_arrays *in, size_t at)
{
    const size_t feature = (size_t)in->feature[at];
    const size_t column = in->statistic && in->statistic[at] >= 0
                              ? binning->feature_count + (size_t)in->statistic[at]
                              : feature;
    return column < binning->count && binning->features[column].source == feature ? column
                                                                                  : SF_NOT_FOUND;
}

static bool restore_tree(sf_tree *tree, const sf_binning *binning, const node_arrays *in,
                         size_t first, size_t count)
{
    size_t *depths = sf_alloc(count, sizeof *depths);
    bool sound = count > 0 && count < UINT32_MAX;
    if (sound) *tree = sf_tree_of_leaves(in->value + first, in->cover + first, count);
    for (size_t node = 0, at = first; sound && node < count; node++, at++) {
        sound = (node == 0 || depths[node] > 0) && fabs(in->value[at]) <= SF_LARGEST_MARGIN;
        if (!sound || in->feature[at] == -1) continue;
        const size_t feature = column_of(binning, in, at), left = (size_t)in->left[at];
        tree->gains[node] = in->gain[at];
        tree->branches[node] = (sf_branch){.feature = (uint32_t)feature, .left = (uint32_t)left};
        const bool has_new_children =
            left > node && left < count - 1 && !depths[left] && !depths[left + 1];
        sound = feature != SF_NOT_FOUND && has_new_children && depths[node] < SF_MAX_DEPTH;
        if (sound)
            sound = restore_split(&tree->branches[node], &binning->features[feature], in, at);
        if (sound) depths[left] = depths[left + 1] = depths[node] + 1;
    }
    if (sound) sf_tree_finish(tree);
    free(depths);
    return sound;
}

static void *stored(const sf_record *group, const char *name, sf_record_kind kind, size_t count,
                    sf_error *error)
{
    const sf_record *array = sf_record_get(group, name, kind, count, error);
    return array ? array->data : NULL;
}

sf_status sf_forest_restore(sf_forest *forest, const sf_binning *binning, const sf_record *group,
                            sf_error *error)
{
    const sf_record *trees = sf_record_get(group, "tree_starts", SF_INTEGERS, SF_ANY_COUNT, error);
    const sf_record *values = sf_record_get(group, "value", SF_DOUBLES, SF_ANY_COUNT, error);
    const sf_record *bins = sf_record_get(group, "left_bins", SF_INTEGERS, SF_ANY_COUNT, error);
    if (!trees || !values || !bins || trees->count == 0) return sf_record_reject("nodes", error);
    const size_t total = values->count;
    const int64_t *starts = sf_record_starts(group, "tree_starts", trees->count - 1, total, error);
    sf_record_starts(group, "left_bin_starts", total, bins->count, error);
    const node_arrays in = {
        .feature = stored(group, "feature", SF_INTEGERS, total, error),
        .left = stored(group, "left", SF_INTEGERS, total, error),
        .missing_left = stored(group, "missing_left", SF_INTEGERS, total, error),
        .threshold = stored(group, "threshold", SF_DOUBLES, total, error),
        .value = values->doubles,
        .gain = stored(group, "gain", SF_DOUBLES, total, error),
        .cover = stored(group, "cover", SF_DOUBLES, total, error),
        .bin_starts = stored(group, "left_bin_starts", SF_INTEGERS, total + 1, error),
        .left_bins = bins->integers,
        .statistic = binning->crowded_count > 0
                         ? stored(group, "statistic", SF_INTEGERS, total, error)
                         : NULL,
    };
    if (!starts || !in.feature || !in.left || !in.missing_left || !in.threshold || !in.gain ||
        !in.cover || !in.bin_starts)
        return error->status;
    for (size_t t = 0; !error->status && t + 1 < trees->count; t++)
        if (!restore_tree(sf_forest_add(forest), binning, &in, (size_t)starts[t],
                          (size_t)(starts[t + 1] - starts[t])))
            sf_record_reject("nodes", error);
    return error->status;
}
