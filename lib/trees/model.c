#include "trees/model.h"

#include <stdlib.h>

#include "core/memory.h"
#include "trees/trees.h"

void sf_boosted_model_free(sf_boosted_model *model)
{
    sf_forest_free(&model->forest);
    sf_binning_free(&model->binning);
}

void sf_boosted_model_save(const sf_boosted_model *model, sf_record *group)
{
    const sf_binning *binning = &model->binning;
    sf_record_put_texts(group, "features",
                        &(sf_strings){binning->levels->columns.items, binning->count});
    sf_record_put_text(group, "objective", model->objective->name);
    sf_record_put_double(group, "base_margin", model->base_margin);
    sf_binning_save(binning, sf_record_group(group, "bins"));
    sf_forest_save(&model->forest, binning, sf_record_group(group, "nodes"));

    double *gains =
        sf_record_array(group, "importance/gain", SF_DOUBLES, 1, &binning->count)->doubles;
    for (size_t t = 0; t < model->forest.count; t++) {
        const sf_tree *tree = &model->forest.trees[t];
        for (size_t node = 0; node < tree->node_count; node++)
            gains[tree->branches[node].feature] += tree->gains[node];
    }
}

sf_status sf_boosted_model_restore(sf_boosted_model *model, const sf_record *group, sf_error *error)
{
    model->objective = sf_objective_find(sf_record_text(group, "objective", error));
    model->base_margin = sf_record_double(group, "base_margin", error);
    if (!model->objective) return sf_record_reject("objective", error);
    if (sf_binning_restore(&model->binning, sf_record_find(group, "bins"), error))
        return error->status;
    return sf_forest_restore(&model->forest, &model->binning, sf_record_find(group, "nodes"),
                             error);
}

static sf_status load(const sf_record *results, const sf_levels *levels, void **model,
                      sf_error *error)
{
    const sf_boosted_model empty = {.binning = sf_binning_create(levels, SF_MAX_BINS)};
    *model = sf_copy(&empty, 1, sizeof empty);
    return sf_boosted_model_restore(*model, results, error);
}

static void destroy(void *model)
{
    sf_boosted_model_free(model);
    free(model);
}

static size_t outputs(const void *model)
{
    (void)model;
    return 1;
}

/* Through the same bins and the same walk as in training, so the margins are the same. */
static void predict(const void *loaded, const sf_kernels *kernels, const sf_tile *tile,
                    double *predictions)
{
    const sf_boosted_model *model = loaded;
    uint8_t *bins = sf_alloc(model->binning.count, tile->stride);
    sf_binning_apply(&model->binning, kernels, tile, bins, tile->stride);
    for (size_t r = 0; r < tile->rows; r++) predictions[r] = model->base_margin;
    sf_forest_walk(&model->forest, 0, kernels, bins, tile->stride, tile->rows, predictions);
    for (size_t r = 0; r < tile->rows; r++)
        predictions[r] = model->objective->response(predictions[r]);
    free(bins);
}

const sf_model_type sf_trees_model_type = {load, destroy, outputs, predict};
