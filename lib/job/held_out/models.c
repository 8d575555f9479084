#include "job/held_out/models.h"

#include <stdlib.h>

#include "core/memory.h"
#include "model/fold_models.h"

static sf_status open_folds(sf_held_out_models *self, const sf_settings *settings, sf_error *error)
{
    const sf_context *context = self->context;
    const size_t strata = sf_fold_models_strata(self->results, error),
                 named = sf_record_texts(self->results, "classes", error).count;
    self->folding = sf_folding_create(context, self->count, strata, settings->holdout.seed);
    self->dealt = sf_alloc(context->team->threads * strata, sizeof *self->dealt);
    self->fold_results = sf_alloc(self->count, sizeof *self->fold_results);
    for (size_t k = 0; k < self->count; k++)
        self->fold_results[k] = sf_fold_model_results(self->results, k, error);
    if (error->status || strata == 1) return error->status;
    if (named > 0 && named != strata) return sf_record_reject("classes", error);
    if (named == 0) return SF_OK;
    if (sf_target_create(context, strata > 2 ? SF_LOSS_SOFTMAX : SF_LOSS_LOGISTIC, &self->classes,
                         error))
        return error->status;
    return sf_target_restore(&self->classes, self->results, error);
}

sf_status sf_held_out_models_open(sf_held_out_models *self, const sf_context *context,
                                  const sf_settings *settings, const sf_job_stage *stage,
                                  const sf_record *results, sf_error *error)
{
    const sf_model_type *type = stage->model;
    *self = (sf_held_out_models){.context = context,
                                 .type = type,
                                 .name = stage->type->name,
                                 .results = results,
                                 .count = sf_max((size_t)settings->folds, 1)};
    self->loaded = sf_alloc(self->count, sizeof *self->loaded);
    if (settings->folds > 0 && open_folds(self, settings, error)) return error->status;
    const sf_model_job job = {context->team, sf_settings_of(settings, stage->type),
                              &context->table->schema, 1};
    for (size_t k = 0; k < self->count; k++) {
        const sf_record *own = self->folding ? &self->fold_results[k] : results;
        if (type->load(own, context->levels, &self->loaded[k], error)) return error->status;
        if (type->prepare && type->prepare(self->loaded[k], &job, error)) return error->status;
        if (k == 0) self->outputs = type->outputs(*self->loaded);
        if (type->outputs(self->loaded[k]) != self->outputs)
            return sf_record_reject("folds", error);
    }
    return SF_OK;
}

void sf_held_out_models_close(sf_held_out_models *self)
{
    for (size_t k = 0; k < self->count; k++) {
        if (self->loaded[k]) self->type->destroy(self->loaded[k]);
        if (self->fold_results) free(self->fold_results[k].members);
    }
    sf_target_free(&self->classes);
    sf_folding_destroy(self->folding);
    free(self->dealt);
    free(self->fold_results);
    free(self->loaded);
}

/* The classes as the folds take them, in `space`, [rows]. Without names they are shares. */
static const double *classes_of(const sf_held_out_models *self, const sf_rows *rows, double *space,
                                sf_error *error)
{
    if (sf_folding_folds(self->folding)->classes == 1) return NULL;
    if (self->classes.objective) {
        sf_target_encode(&self->classes, rows, space, error);
        return space;
    }
    const double *shares = sf_tile_column(rows->tile, self->context->table->schema.target);
    for (size_t r = 0; r < rows->tile->rows; r++) space[r] = fmin(fmax(shares[r], 0), 1);
    return space;
}

sf_status sf_held_out_models_tally(const sf_held_out_models *self, const sf_rows *rows,
                                   sf_error *error)
{
    double space[SF_MAX_TILE_ROWS];
    const double *classes = classes_of(self, rows, space, error);
    return error->status ? error->status : sf_folding_fold(self->folding, rows, classes, error);
}

/* Sets `scorers`, [rows], to the fold that scores each of the tile's chosen rows. */
static sf_status find_scorers(const sf_held_out_models *self, const sf_rows *rows, int *scorers,
                              sf_error *error)
{
    const size_t count = rows->tile->rows;
    if (!self->folding) {
        for (size_t r = 0; r < count; r++) scorers[r] = rows->validation[r] != 0 ? 0 : SF_NO_FOLD;
        return SF_OK;
    }
    const sf_folds *folds = sf_folding_folds(self->folding);
    double space[SF_MAX_TILE_ROWS];
    uint16_t parts[SF_MAX_TILE_ROWS];
    const double *classes = classes_of(self, rows, space, error);
    if (error->status) return error->status;
    sf_folds_assign(folds, rows, classes, self->dealt + rows->thread * folds->classes, parts);
    const int first_part = (int)sf_fold_scored_part(folds, 0);
    for (size_t r = 0; r < count; r++)
        scorers[r] =
            rows->training[r] != 0 && parts[r] >= first_part ? parts[r] - first_part : SF_NO_FOLD;
    return SF_OK;
}

/* Some rows of a tile, as a model takes them: the features, and then any offset. */
static sf_tile gather_rows(const sf_schema *schema, const sf_tile *from, const uint16_t *chosen,
                           size_t count)
{
    const size_t columns = schema->feature_count + (schema->offset != SF_NOT_FOUND),
                 stride = sf_round_up(count, SF_LANES) + SF_LANES;
    sf_tile tile = {.stride = stride,
                    .values = sf_alloc_aligned(columns * stride, sizeof(double)),
                    .remainders = sf_alloc(columns, sizeof(double *))};
    sf_tile_reset(&tile, columns, from->first_row, count);
    for (size_t c = 0; c < columns; c++) {
        const double *values = sf_tile_column(from, c < schema->feature_count ? c : schema->offset);
        for (size_t i = 0; i < count; i++) tile.values[c * stride + i] = values[chosen[i]];
    }
    return tile;
}

static void predict_fold(const sf_held_out_models *self, size_t fold, const sf_tile *tile,
                         const int *scorers, int64_t *folds, double *predictions)
{
    uint16_t chosen[SF_MAX_TILE_ROWS];
    size_t count = 0;
    for (size_t r = 0; r < tile->rows; r++)
        if (scorers[r] == (int)fold) chosen[count++] = (uint16_t)r;
    if (count == 0) return;

    const size_t outputs = self->outputs;
    sf_tile own = gather_rows(&self->context->table->schema, tile, chosen, count);
    double *values = sf_alloc(count * outputs, sizeof *values);
    self->type->predict(self->loaded[fold], self->context->kernels, &own, values);
    for (size_t i = 0; i < count; i++) {
        const size_t row = (size_t)(sf_tile_row(tile, chosen[i]) - tile->first_row);
        folds[row] = (int64_t)fold;
        memcpy(predictions + row * outputs, values + i * outputs, outputs * sizeof *values);
    }
    free(values);
    sf_tile_free(&own, 0);
}

sf_status sf_held_out_models_predict(const sf_held_out_models *self, const sf_rows *rows,
                                     int64_t *folds, double *predictions, sf_error *error)
{
    const size_t count = sf_tile_unfiltered(rows->tile)->rows;
    for (size_t r = 0; r < count; r++) folds[r] = SF_NO_FOLD;
    for (size_t i = 0; i < count * self->outputs; i++) predictions[i] = NAN;
    int scorers[SF_MAX_TILE_ROWS];
    if (find_scorers(self, rows, scorers, error)) return error->status;
    for (size_t fold = 0; fold < self->count; fold++)
        predict_fold(self, fold, rows->tile, scorers, folds, predictions);
    return SF_OK;
}
