#include "job/sample/keeping.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "core/sort.h"
#include "model/explain/dependence.h"
#include "model/fold_models.h"
#include "model/target.h"
#include "model/trees/predictor.h"
#include "show/results.h"

enum { MOST_FEATURE_ROWS = 512 };

typedef struct {
    const sf_context *context;
    const sf_sample *sample;
    sf_feature_rows features; /* of the same rows */
    const sf_model_type *type;
    sf_record *results; /* the model's */
    void *loaded;
    sf_record *kept;
} keeper;

/* Sets `encoded`, [count], to the targets from `first`, with classes as their numbers. */
static sf_status encode_targets(const keeper *self, size_t first, size_t count, double *encoded,
                                sf_error *error)
{
    double raw[SF_MAX_TILE_ROWS], ones[SF_MAX_TILE_ROWS];
    for (size_t r = 0; r < count; r++) {
        encoded[r] = raw[r] =
            self->sample->rows[(first + r) * self->sample->width + SF_SAMPLED_TARGET];
        ones[r] = 1;
    }
    const size_t classes = sf_record_texts(self->results, "classes", error).count;
    if (classes == 0) return error->status;
    /* Without a stride, every column of the tile is the target. */
    const sf_rows rows = {&(sf_tile){.rows = count, .values = raw}, .training = ones,
                          .validation = ones};
    sf_target target;
    sf_target_create(self->context, classes > 2 ? SF_LOSS_SOFTMAX : SF_LOSS_LOGISTIC, &target,
                     error);
    if (!error->status) sf_target_restore(&target, self->results, error);
    if (!error->status) sf_target_encode(&target, &rows, encoded, error);
    sf_target_free(&target);
    return error->status;
}

/* In the order of their first predictions, which says nothing of where their rows were. */
static void keep_points(const keeper *self, const double *points, size_t count, size_t width,
                        const char *rows)
{
    uint64_t *pairs = sf_alloc(4 * count, sizeof *pairs);
    size_t scored = 0;
    for (size_t i = 0; i < count; i++) {
        const double prediction = points[i * width + SF_POINT_PREDICTIONS];
        pairs[2 * scored] = sf_key_of(prediction);
        pairs[2 * scored + 1] = i;
        if (!isnan(prediction)) scored++;
    }
    sf_sort_by_key(pairs, pairs + 2 * count, scored, 2);
    double *sorted =
        sf_record_array(self->kept, "points", SF_DOUBLES, 2, (size_t[]){scored, width})->doubles;
    for (size_t i = 0; i < scored; i++)
        memcpy(sorted + i * width, points + pairs[2 * i + 1] * width, width * sizeof *sorted);
    sf_record_put_text(self->kept, "rows", rows);
    free(pairs);
}

static sf_status score_sample(const keeper *self, sf_error *error)
{
    const sf_sample *sample = self->sample;
    const size_t outputs = self->type->outputs(self->loaded),
                 kept = sf_min(outputs, SF_MOST_POINT_OUTPUTS), width = SF_POINT_PREDICTIONS + kept;
    double *points = sf_alloc(sample->count * width, sizeof *points),
           *predictions = sf_alloc(SF_MAX_TILE_ROWS * outputs, sizeof *predictions);
    for (size_t first = 0; first < sample->count; first += SF_MAX_TILE_ROWS) {
        const size_t count = sf_min(SF_MAX_TILE_ROWS, sample->count - first);
        double targets[SF_MAX_TILE_ROWS];
        if (encode_targets(self, first, count, targets, error)) break;
        sf_tile tile = sf_feature_rows_tile(&self->features, first, count);
        self->type->predict(self->loaded, self->context->kernels, &tile, predictions);
        sf_tile_free(&tile, 0);
        for (size_t r = 0; r < count; r++) {
            double *point = points + (first + r) * width;
            point[SF_POINT_TARGET] = targets[r];
            point[SF_POINT_WEIGHT] = sample->rows[(first + r) * sample->width + SF_SAMPLED_WEIGHT];
            memcpy(point + SF_POINT_PREDICTIONS, predictions + r * outputs, kept * sizeof *point);
        }
    }
    keep_points(self, points, sample->count, width,
                self->context->has_validation ? "validation" : "training");
    free(predictions);
    free(points);
    return error->status;
}

/* Takes the points out of the groups of the model's folds, and keeps them if they are `wanted`.
 * Returns whether it did. */
static bool take_fold_points(const keeper *self, bool wanted)
{
    sf_buffer points = {0};
    size_t width = 0;
    for (size_t k = 0; sf_fold_model_find(self->results, k); k++) {
        sf_record *own = sf_record_take(sf_fold_model_group(self->results, k), "points");
        if (own && own->kind == SF_DOUBLES && own->rank == 2 && own->count &&
            own->shape[1] > SF_POINT_PREDICTIONS) {
            width = own->shape[1];
            sf_buffer_put(&points, own->doubles, own->count * sizeof(double));
        }
        sf_record_destroy(own);
    }
    if (wanted && width)
        keep_points(self, (double *)points.data, points.size / sizeof(double) / width, width,
                    "out-of-fold");
    free(points.data);
    return wanted && width;
}

/* No more of the rows than the trees see: a number gives way to the least one in its bin. */
static void coarsen(const sf_feature_bins *bins, double *values, size_t count, size_t width)
{
    double least[SF_MAX_BINS];
    size_t places[MOST_FEATURE_ROWS] = {0};
    for (size_t bin = 0; bin < SF_MAX_BINS; bin++) least[bin] = INFINITY;
    for (size_t r = 0; r < count; r++) {
        const double value = values[r * width];
        for (size_t step = SF_MAX_BINS / 2; step > 0; step /= 2)
            places[r] += bins->cuts[places[r] + step - 1] <= value ? step : 0;
        if (value < least[places[r]]) least[places[r]] = value;
    }
    for (size_t r = 0; r < count; r++)
        if (!isnan(values[r * width])) values[r * width] = least[places[r]];
}

static sf_feature_rows keep_features(const keeper *self, const sf_boosted_model *model)
{
    sf_feature_rows rows = self->features;
    rows.count = sf_min(self->sample->even_count, MOST_FEATURE_ROWS);
    rows.width = rows.columns;
    double *values =
        sf_record_array(self->kept, "features", SF_DOUBLES, 2, (size_t[]){rows.count, rows.width})
            ->doubles;
    for (size_t r = 0; r < rows.count; r++)
        memcpy(values + r * rows.width, self->features.values + r * self->features.width,
               rows.width * sizeof *values);
    for (size_t f = 0; f < rows.levels->feature_count; f++)
        if (!model->binning.features[f].has_levels)
            coarsen(&model->binning.features[f], values + f, rows.count, rows.width);
    rows.values = values;
    return rows;
}

/* A job that only fits trees keeps the layout that its results always had, and its speed. */
static bool chooses_model(const sf_record *results)
{
    return sf_record_find(results, "trees/cv") || sf_record_find(results, "search") ||
           *sf_results_setting(results, "trees.preset");
}

static sf_status keep_model(keeper *self, bool has_points, bool has_dependence, sf_error *error)
{
    self->type->load(self->results, self->context->levels, &self->loaded, error);
    if (!error->status && !has_points) score_sample(self, error);
    if (!error->status && self->type == &sf_trees_model_type) {
        const sf_feature_rows rows = keep_features(self, self->loaded);
        if (has_dependence)
            sf_dependence_write(self->loaded, self->results, self->context->kernels, &rows,
                                sf_record_group(self->results, "dependence"), error);
    }
    self->type->destroy(self->loaded);
    return error->status;
}

void sf_sample_keep(const sf_context *context, const sf_sample *sample, sf_record *results)
{
    sf_record_remove(sf_record_group(results, "run"), "sample");
    for (size_t i = 0; i < sf_job_stage_count; i++) {
        const sf_job_stage *stage = &sf_job_stages[i];
        const char *name = stage->type->name;
        if (!sf_stage_is_sampled(stage) || !sf_record_find(results, name)) continue;
        keeper self = {context, sample, .type = stage->model,
                       .results = sf_record_group(results, name)};
        /* The sample has no keys, which fixed effects would need. */
        const bool can_score =
            context && !(self.type->keys && sf_record_find(self.results, self.type->keys));
        if (can_score) self.kept = sf_record_group(sf_record_group(results, SF_SAMPLE_PATH), name);
        const bool has_points = take_fold_points(&self, can_score && !context->has_validation);
        if (!can_score) continue;
        self.features =
            (sf_feature_rows){context->levels, sample->count, sample->width - SF_SAMPLED_VALUES,
                              sample->width, sample->rows + SF_SAMPLED_VALUES};
        sf_error error = {0};
        if (keep_model(&self, has_points, chooses_model(results), &error) == SF_OK) continue;
        sf_log("warning: the report will have no sample of rows for %s: %s", name, error.message);
        sf_record_remove(sf_record_group(results, SF_SAMPLE_PATH), name);
    }
}
