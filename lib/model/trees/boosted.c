#include "model/trees/boosted.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "model/trees/walk.h"

void sf_boosted_model_free(sf_boosted_model *model)
{
    sf_forest_free(&model->forest);
    sf_binning_free(&model->binning);
    free(model->base_margins);
}

void sf_boosted_model_start_margins(const sf_boosted_model *model, sf_binned_rows rows,
                                    const double *offsets, double *margins)
{
    for (size_t k = 0; k < model->outputs; k++, margins += rows.stride) {
        for (size_t r = 0; r < rows.count; r++) margins[r] = model->base_margins[k];
        for (size_t r = 0; offsets && sf_output_takes_offset(model, k) && r < rows.count; r++)
            margins[r] += offsets[r];
    }
}

void sf_boosted_model_margins(const sf_boosted_model *model, size_t rounds,
                              const sf_kernels *kernels, sf_binned_rows rows, const double *offsets,
                              double *margins)
{
    assert(rounds <= sf_boosted_model_rounds(model));
    sf_boosted_model_start_margins(model, rows, offsets, margins);
    sf_walk *walk = sf_walk_create(model->forest.trees, rounds * model->outputs, model->outputs);
    sf_walk_add(walk, kernels, rows, margins);
    sf_walk_destroy(walk);
}

static void save_importance(const sf_boosted_model *model, sf_record *group)
{
    const size_t features = model->binning.feature_count;
    double *gains = sf_record_doubles(group, "gain", features);
    double *covers = sf_record_doubles(group, "cover", features);
    int64_t *counts = sf_record_integers(group, "count", features);
    for (size_t t = 0; t < model->forest.count; t++) {
        const sf_tree *tree = &model->forest.trees[t];
        for (size_t node = 0; node < tree->node_count; node++) {
            if (sf_tree_is_leaf(tree, node)) continue;
            const size_t feature = model->binning.features[tree->branches[node].feature].source;
            gains[feature] += tree->gains[node];
            covers[feature] += tree->covers[node];
            counts[feature]++;
        }
    }
}

void sf_boosted_model_save_trees(const sf_boosted_model *model, sf_record *group)
{
    sf_record_put_double(group, "parameter", model->parameter);
    if (model->outputs == 1)
        sf_record_put_double(group, "base_margin", *model->base_margins);
    else
        sf_record_put_doubles(group, "base_margin", model->base_margins, model->outputs);
    sf_binning_save_statistics(&model->binning, group);
    sf_forest_save(&model->forest, &model->binning, sf_record_group(group, "nodes"));
}

/* As text too, to name the outputs. */
static void save_alphas(const sf_boosted_model *model, sf_record *group)
{
    sf_record_put_doubles(group, "alpha", model->alphas, model->outputs);
    char **names = sf_record_array(group, "quantiles", SF_TEXTS, 1, &model->outputs)->texts;
    for (size_t k = 0; k < model->outputs; k++) names[k] = sf_format_double(model->alphas[k]);
}

void sf_boosted_model_save(const sf_boosted_model *model, sf_record *group)
{
    const sf_binning *binning = &model->binning;
    sf_record_put_texts(group, "features",
                        &(sf_strings){binning->levels->columns.items, binning->feature_count});
    sf_record_put_text(group, "objective", model->objective->name);
    if (model->alphas) save_alphas(model, group);
    if (model->offset) sf_record_put_text(group, "offset", model->offset);
    sf_binning_save(binning, sf_record_group(group, "bins"));
    sf_boosted_model_save_trees(model, group);
    save_importance(model, sf_record_group(group, "importance"));
}

sf_status sf_boosted_model_restore_trees(sf_boosted_model *model, const sf_record *group,
                                         sf_error *error)
{
    assert(model->forest.count == 0);
    model->parameter = sf_record_double(group, "parameter", error);
    if (!(fabs(model->parameter) <= SF_LARGEST_MARGIN)) return sf_record_reject("parameter", error);
    if (sf_record_read(group, "base_margin", SF_DOUBLES, model->base_margins, model->outputs,
                       error))
        return error->status;
    for (size_t k = 0; k < model->outputs; k++)
        if (!(fabs(model->base_margins[k]) <= SF_LARGEST_MARGIN))
            return sf_record_reject("base_margin", error);
    if (sf_binning_restore_statistics(&model->binning, group, error)) return error->status;
    return sf_forest_restore(&model->forest, &model->binning, sf_record_find(group, "nodes"),
                             error);
}

/* Returns how many there are, which is 0 if they are not sound. */
static size_t restore_alphas(sf_boosted_model *model, const sf_record *group, sf_error *error)
{
    const sf_record *alphas = sf_record_get(group, "alpha", SF_DOUBLES, SF_ANY_COUNT, error);
    bool sound = alphas && alphas->count > 1 && model->objective->loss == SF_LOSS_QUANTILE;
    for (size_t k = 0; sound && k < alphas->count; k++)
        sound = alphas->doubles[k] > (k ? alphas->doubles[k - 1] : 0) && alphas->doubles[k] < 1;
    if (sound)
        model->alphas = alphas->doubles;
    else
        sf_record_reject("alpha", error);
    return sound ? alphas->count : 0;
}

sf_status sf_boosted_model_resume(sf_boosted_model *model, const sf_record *group, sf_error *error)
{
    model->objective = sf_objective_find(sf_record_text(group, "objective", error));
    if (!model->objective) return sf_record_reject("objective", error);
    const size_t outputs =
        sf_record_find(group, "alpha")
            ? restore_alphas(model, group, error)
            : sf_objective_outputs(model->objective,
                                   sf_record_texts(group, "classes", error).count);
    if (outputs == 0 || outputs > SF_MAX_CLASSES) return sf_record_reject("classes", error);
    model->outputs = outputs;
    model->base_margins = sf_alloc(outputs, sizeof(double));
    if (sf_binning_restore(&model->binning, sf_record_find(group, "bins"), error))
        return error->status;
    return sf_boosted_model_restore_trees(model, group, error);
}

sf_status sf_boosted_model_restore(sf_boosted_model *model, const sf_record *group, sf_error *error)
{
    if (sf_boosted_model_resume(model, group, error)) return error->status;
    if (sf_boosted_model_next_output(model) != 0)
        return sf_record_reject("nodes/tree_starts", error);
    if (sf_record_find(group, "offset")) model->offset = sf_record_text(group, "offset", error);
    return error->status;
}
