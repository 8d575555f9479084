#include "model/trees/predictor.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "model/trees/shap.h"
#include "model/trees/used_cuts.h"
#include "model/trees/walk.h"

/* How many SHAP values a thread holds, unless one row has more. */
enum { SHAP_VALUES = 1 << 20 };

/* Steps for a row in a tree, and for its SHAP values at a node. They decide predict's blocks. */
enum { TREE_STEPS = 8, NODE_STEPS = 2 };

typedef struct {
    sf_boosted_model model; /* first, as predictor.h promises */
    sf_walk *walk;
    sf_few_cuts *used_cuts;
} loaded_trees;

static sf_status load(const sf_record *results, const sf_levels *levels, void **model,
                      sf_error *error)
{
    loaded_trees *self = *model = sf_alloc(1, sizeof *self);
    self->model.binning = sf_binning_create(levels, SF_MAX_BINS);
    if (sf_boosted_model_restore(&self->model, results, error)) return error->status;
    const sf_forest *forest = &self->model.forest;
    self->walk = sf_walk_create(forest->trees, forest->count, self->model.outputs);
    self->used_cuts = sf_used_cuts_find(&self->model);
    return SF_OK;
}

static void destroy(void *model)
{
    loaded_trees *self = model;
    free(self->used_cuts);
    sf_walk_destroy(self->walk);
    sf_boosted_model_free(&self->model);
    free(self);
}

static size_t outputs(const void *model)
{
    return ((const sf_boosted_model *)model)->outputs;
}

static const double *offsets_of(const sf_boosted_model *model, const sf_tile *tile)
{
    return model->offset ? sf_tile_column(tile, model->binning.feature_count) : NULL;
}

/* [columns][stride], for the caller to free. A slice may start at any row, and so read further past
 * the last. */
static uint8_t *bins_of(const loaded_trees *self, const sf_kernels *kernels, const sf_tile *tile,
                        size_t stride)
{
    uint8_t *bins = sf_alloc_aligned(self->model.binning.count * stride + SF_LABEL_RUN, 1);
    sf_used_cuts_apply(self->used_cuts, &self->model.binning, kernels, tile, bins, stride);
    return bins;
}

/* [outputs][rows.stride], for the caller to free. */
static double *margins_of(const loaded_trees *self, const sf_kernels *kernels, sf_binned_rows rows,
                          const double *offsets)
{
    double *margins = sf_resize(NULL, self->model.outputs * rows.stride, sizeof *margins);
    sf_boosted_model_start_margins(&self->model, rows, offsets, margins);
    sf_walk_add(self->walk, kernels, rows, margins);
    return margins;
}

/* Through the same cuts and the same walk as in training, so the margins are the same. */
static void predict(const void *loaded, const sf_kernels *kernels, const sf_tile *tile,
                    double *predictions)
{
    const sf_boosted_model *model = loaded;
    const size_t stride = sf_bin_stride(tile->padded);
    uint8_t *bins = bins_of(loaded, kernels, tile, stride);
    const double *offsets = offsets_of(model, tile);
    double *margins =
        margins_of(loaded, kernels, (sf_binned_rows){bins, stride, tile->rows}, offsets);
    sf_response_apply(sf_boosted_model_response(model), margins, stride, tile->rows, predictions);
    /* A response may clamp its margin, and so lose a NaN. */
    for (size_t i = 0; offsets && i < tile->rows * model->outputs; i++)
        if (!isfinite(offsets[i / model->outputs])) predictions[i] = NAN;
    free(margins);
    free(bins);
}

static void swap(double *a, double *b)
{
    const double first = *a;
    *a = *b;
    *b = first;
}

/* `values` are one row's, [outputs][features + 1]. */
static void add_offset(const sf_boosted_model *model, double offset, double *values)
{
    const size_t terms = model->binning.feature_count + 1;
    for (size_t k = 0; k < model->outputs && sf_output_takes_offset(model, k); k++) {
        double *bias = values + (k + 1) * terms - 1;
        *bias = isfinite(offset) ? *bias + offset : NAN;
    }
}

/* Each quantile's values go with it when the predictions are sorted. */
static void sort_explanations(const sf_boosted_model *model, double *margins, size_t stride,
                              double *values)
{
    const size_t terms = model->binning.feature_count + 1;
    for (size_t k = 1; k < model->outputs; k++)
        for (size_t j = k; j > 0 && margins[(j - 1) * stride] > margins[j * stride]; j--) {
            swap(&margins[(j - 1) * stride], &margins[j * stride]);
            for (size_t i = j * terms; i < (j + 1) * terms; i++)
                swap(&values[i - terms], &values[i]);
        }
}

/* Of so many SHAP values each; whole runs, where there is room. */
static size_t rows_at_a_time(size_t width)
{
    const size_t rows = sf_max(SHAP_VALUES / width, 1);
    return rows < SF_LABEL_RUN ? rows : sf_min(rows - rows % SF_LABEL_RUN, SF_MASK_ROWS);
}

static sf_status explain(const void *loaded, const sf_kernels *kernels, const sf_tile *tile,
                         sf_row_sink *sink, void *context, sf_error *error)
{
    const sf_boosted_model *model = loaded;
    const size_t stride = sf_bin_stride(tile->padded);
    const size_t width = model->outputs * (model->binning.feature_count + 1);
    const size_t step = sf_min(rows_at_a_time(width), tile->rows);
    uint8_t *bins = bins_of(loaded, kernels, tile, stride);
    double *values = sf_alloc(step * width, sizeof *values);
    const double *offsets = offsets_of(model, tile);
    sf_shap *shap = sf_shap_create(model, kernels, step);
    double *margins =
        model->alphas
            ? margins_of(loaded, kernels, (sf_binned_rows){bins, stride, tile->rows}, offsets)
            : NULL;
    for (size_t first = 0; !error->status && first < tile->rows; first += step) {
        const size_t count = sf_min(step, tile->rows - first);
        sf_shap_explain(shap, (sf_binned_rows){bins + first, stride, count}, values);
        for (size_t r = 0; offsets && r < count; r++)
            add_offset(model, offsets[first + r], values + r * width);
        for (size_t r = 0; margins && r < count; r++)
            sort_explanations(model, margins + first + r, stride, values + r * width);
        sink(context, (sf_range){(sf_row)first, (sf_row)(first + count)}, values, error);
    }
    sf_shap_destroy(shap);
    free(margins);
    free(values);
    free(bins);
    return error->status;
}

static size_t count_at(const sf_record *results, const char *path)
{
    const sf_record *array = sf_record_find(results, path);
    return array ? array->count : 0;
}

static size_t row_steps(const sf_record *results, bool explained)
{
    const size_t walking = TREE_STEPS * count_at(results, "nodes/tree_starts");
    return walking + (explained ? NODE_STEPS * count_at(results, "nodes/value") : 0);
}

const sf_model_type sf_trees_model_type = {
    .load = load,
    .destroy = destroy,
    .outputs = outputs,
    .predict = predict,
    .explain = explain,
    .row_steps = row_steps,
    .labels = "classes, quantiles",
};
