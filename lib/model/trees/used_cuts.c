#include "model/trees/used_cuts.h"

#include <stdlib.h>

#include "core/memory.h"

/* Adds each bin that goes another way than the one below it. */
static void add_changes(sf_bin_set *changes, const sf_bin_set *goes_left)
{
    const uint32_t *words = goes_left->words;
    changes->words[0] |= words[0] ^ words[0] << 1;
    for (size_t w = 1; w < SF_COUNT(changes->words); w++)
        changes->words[w] |= words[w] ^ (words[w] << 1 | words[w - 1] >> 31);
}

static sf_few_cuts cuts_at(const sf_feature_bins *column, const sf_bin_set *changes)
{
    const sf_few_cuts too_many = {.count = SF_NOT_FOUND};
    if (column->has_levels) return too_many;
    sf_few_cuts used = {0};
    for (size_t bin = 2, below = 1; bin < column->bin_count; bin++) {
        if (!sf_bin_set_has(changes, bin)) continue;
        if (used.count == SF_FEW_CUTS) return too_many;
        used.cuts[used.count] = column->cuts[bin - 2];
        used.rises[used.count++] = (int64_t)(bin - below);
        below = bin;
    }
    return used;
}

sf_few_cuts *sf_used_cuts_find(const sf_boosted_model *model)
{
    const sf_binning *binning = &model->binning;
    sf_bin_set *changes = sf_alloc(binning->count, sizeof *changes);
    for (size_t t = 0; t < model->forest.count; t++) {
        const sf_tree *tree = &model->forest.trees[t];
        for (size_t node = 0; node < tree->node_count; node++)
            if (!sf_tree_is_leaf(tree, node))
                add_changes(&changes[tree->branches[node].feature],
                            &tree->branches[node].goes_left);
    }
    sf_few_cuts *used = sf_alloc(binning->count, sizeof *used);
    for (size_t c = 0; c < binning->count; c++)
        used[c] = cuts_at(&binning->features[c], &changes[c]);
    free(changes);
    return used;
}

void sf_used_cuts_apply(const sf_few_cuts *used, const sf_binning *binning,
                        const sf_kernels *kernels, const sf_tile *tile, uint8_t *bins,
                        size_t stride)
{
    for (size_t c = 0; c < binning->count; c++, bins += stride) {
        const sf_feature_bins *column = &binning->features[c];
        if (used[c].count == SF_NOT_FOUND)
            sf_column_bins_apply(column, kernels, tile, bins);
        else
            kernels->bin_by_few(sf_tile_column(tile, column->source), tile->padded, &used[c], bins);
    }
}
