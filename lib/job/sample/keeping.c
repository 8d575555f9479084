#include "job/sample/keeping.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "model/explain/dependence.h"
#include "model/explain/diagnostics.h"
#include "model/explain/shap_summary.h"
#include "model/fold_models.h"
#include "model/target.h"
#include "model/trees/predictor.h"
#include "show/results.h"

enum { MOST_FEATURE_ROWS = 512 };

/* A summary for the report must not slow the job. It gets a step for so many cells that the trees
 * were grown over, but a few milliseconds in any case. */
enum { CELLS_FOR_A_STEP = 128, FEWEST_STEPS = 1 << 23, MOST_STEPS = 1 << 27 };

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

static void sum_up_points(const keeper *self, const double *points, size_t count, size_t width,
                          const char *rows)
{
    sf_diagnostics_write(self->results, points, count, width - SF_POINT_PREDICTIONS, self->kept);
    sf_record_put_text(self->kept, "rows", rows);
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
    sum_up_points(self, points, sample->count, width,
                  self->context->has_validation ? "validation" : "training");
    free(predictions);
    free(points);
    return error->status;
}

/* Takes the points out of the groups of the model's folds, and sums them up if they are `wanted`.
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
        sum_up_points(self, (double *)points.data, points.size / sizeof(double) / width, width,
                      "out-of-fold");
    free(points.data);
    return wanted && width;
}

/* The trees cannot tell the numbers of one bin apart, so each gives way to the least of them. */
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

/* The rows that were drawn with equal chances, for the caller to free. */
static double *even_rows(const keeper *self, const sf_boosted_model *model, size_t count)
{
    const sf_feature_rows *rows = &self->features;
    double *values = sf_alloc(count * rows->columns, sizeof *values);
    for (size_t r = 0; r < count; r++)
        memcpy(values + r * rows->columns, rows->values + r * rows->width,
               rows->columns * sizeof *values);
    for (size_t f = 0; f < rows->levels->feature_count; f++)
        if (!model->binning.features[f].has_levels)
            coarsen(&model->binning.features[f], values + f, count, rows->columns);
    return values;
}

static size_t spare_steps(const keeper *self, const sf_boosted_model *model)
{
    const double cells = (double)self->context->table->rows[SF_INPUT].end *
                         (double)(model->forest.count * model->binning.count);
    return (size_t)fmin(fmax(cells / CELLS_FOR_A_STEP, FEWEST_STEPS), MOST_STEPS);
}

/* A dependence that is a result, and not just a plot, may take longer. */
static sf_status explain_trees(const keeper *self, bool dependence_is_result, sf_error *error)
{
    const sf_boosted_model *model = self->loaded;
    const sf_kernels *kernels = self->context->kernels;
    const size_t count = sf_min(self->sample->even_count, MOST_FEATURE_ROWS),
                 columns = self->features.columns;
    const bool has_enough = count >= SF_FEWEST_SUMMED_ROWS;
    double *values = even_rows(self, model, count);
    sf_feature_rows rows = {self->features.levels,   count, columns, columns, values,
                            spare_steps(self, model)};
    if (has_enough)
        sf_shap_summary_write(model, self->results, kernels, &rows,
                              sf_record_group(self->kept, "shap"), error);
    if (dependence_is_result) rows.steps = SF_STEPS_IN_SECOND;
    if (!error->status && (dependence_is_result || has_enough))
        sf_dependence_write(
            model, self->results, kernels, &rows,
            sf_record_group(dependence_is_result ? self->results : self->kept, "dependence"),
            error);
    free(values);
    return error->status;
}

/* A job that only fits trees keeps the layout that its results always had. */
static bool chooses_model(const sf_record *results)
{
    return sf_record_find(results, "trees/cv") || sf_record_find(results, "search") ||
           *sf_results_setting(results, "trees.preset");
}

static sf_status keep_model(keeper *self, bool has_points, bool has_dependence, sf_error *error)
{
    self->type->load(self->results, self->context->levels, &self->loaded, error);
    if (!error->status && !has_points) score_sample(self, error);
    if (!error->status && self->type == &sf_trees_model_type)
        explain_trees(self, has_dependence, error);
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
        self.features = (sf_feature_rows){context->levels,
                                          sample->count,
                                          sample->width - SF_SAMPLED_VALUES,
                                          sample->width,
                                          sample->rows + SF_SAMPLED_VALUES,
                                          0};
        sf_error error = {0};
        if (keep_model(&self, has_points, chooses_model(results), &error) == SF_OK) continue;
        sf_log("warning: the report will have no sample of rows for %s: %s", name, error.message);
        sf_record_remove(sf_record_group(results, SF_SAMPLE_PATH), name);
    }
}
