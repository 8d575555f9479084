#include "job/predict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"

#include "job/start.h"
#include "runtime/signals.h"
#include "table/predictions.h"

enum { MOST_MODELS = 4 };

/* A copied text column has cells as wide as its longest value. */
enum { LONGEST_COPIED_TEXT = 4096 };

typedef struct {
    const sf_team *team;
    double deadline; /* by sf_clock */
    sf_kernels kernels;
    sf_record *results;
    sf_settings settings;
    sf_levels levels;
    sf_table *table;

    size_t model_count;
    const sf_job_stage *stages[MOST_MODELS];
    void *models[MOST_MODELS];
    size_t explained; /* the model whose SHAP values follow the predictions, or SF_NOT_FOUND */

    uint64_t *widths; /* [threads][columns] while copied text is measured */
    sf_predictions *output;
} predictor;

static sf_status load_models(predictor *self, bool shap, sf_error *error)
{
    for (const sf_job_stage *stage = sf_job_stages; stage < sf_job_stages + sf_job_stage_count;
         stage++)
        if (stage->model && sf_record_find(self->results, stage->type->name))
            self->stages[self->model_count++] = stage;
    for (size_t i = 0; shap && i < self->model_count; i++)
        if (self->stages[i]->model->explain) self->explained = i;
    if (shap && self->explained == SF_NOT_FOUND)
        return sf_fail(error, SF_INVALID,
                       "it holds no trees for --shap to explain; add trees to [job] stages");
    if (self->model_count == 0)
        return sf_fail(error, SF_INVALID, "it holds no model; add linear or trees to [job] stages");
    if (sf_settings_recall(self->results, &self->settings, error) ||
        sf_levels_load(sf_record_find(self->results, "levels"), &self->levels, error))
        return error->status;
    if (self->levels.feature_count == self->levels.columns.count)
        return sf_record_reject("levels/features", error);
    for (size_t i = 0; !error->status && i < self->model_count; i++)
        self->stages[i]->model->load(sf_record_find(self->results, self->stages[i]->type->name),
                                     &self->levels, &self->models[i], error);
    return error->status;
}

/* Turns the job's selection into one for its model's features. */
static void select_columns(predictor *self, const sf_predict_request *request)
{
    sf_selection *selection = &self->settings.selection;
    sf_strings *dropped[] = {&selection->target, &selection->weight, &selection->features,
                             &selection->exclude, &selection->categorical};
    for (size_t i = 0; i < SF_COUNT(dropped); i++) sf_strings_clear(dropped[i]);
    for (size_t f = 0; f < sf_levels_feature_count(&self->levels); f++) {
        sf_strings_add(&selection->features, self->levels.columns.items[f]);
        if (sf_levels_apply_to(&self->levels, f))
            sf_strings_add(&selection->categorical, self->levels.columns.items[f]);
    }
    if (request->path) {
        free(selection->path);
        selection->path = sf_text_copy(request->path);
    }
    selection->keep = request->keep;
    selection->predicting = true;
}

static sf_status check_kinds(const predictor *self, sf_error *error)
{
    const sf_schema *schema = &self->table->schema;
    if (schema->feature_count != sf_levels_feature_count(&self->levels))
        return sf_record_reject("levels/columns", error);
    for (size_t f = 0; f < schema->feature_count; f++) {
        const bool text = schema->columns[f].kind == SF_TEXT;
        if (text != sf_levels_are_text(&self->levels, f))
            return sf_fail(
                error, SF_INVALID,
                "%s: the column '%s' is %s, but the model was fitted to %s; make them agree "
                "(for CSV, with 'shardfit import --like')",
                *self->table->paths.items, schema->columns[f].name, text ? "text" : "numeric",
                text ? "numbers" : "text");
    }
    return SF_OK;
}

static sf_status check_units(const predictor *self, sf_error *error)
{
    const sf_schema *schema = &self->table->schema;
    sf_schema fitted;
    sf_schema_load(sf_record_find(self->results, "run/input/columns"), &fitted, error);
    for (size_t f = 0; !error->status && f < sf_min(schema->feature_count, fitted.count); f++)
        if (sf_column_check_units(&fitted.columns[f], schema->columns[f].units, &(sf_error){0}))
            sf_fail(error, SF_INVALID,
                    "%s: the column '%s' has the units '%.200s', but the model was fitted to "
                    "'%.200s'; convert it",
                    *self->table->paths.items, schema->columns[f].name, schema->columns[f].units,
                    fitted.columns[f].units);
    sf_schema_clear(&fitted);
    return error->status;
}

/* Predictions have no checkpoints, so a signal ends them. */
static sf_status check_signals(sf_error *error)
{
    if (sf_signals_caught())
        sf_fail(error, SF_FAILED, "stopped by %s; no predictions were written",
                sf_signal_name(sf_signals_caught()));
    return error->status;
}

/* Collective. */
static sf_status read_table(predictor *self, const char *label, const bool *wanted, sf_fold *fold,
                            sf_error *error)
{
    sf_ranges blocks = {0};
    sf_ranges_add(&blocks, self->table->blocks[SF_INPUT]);
    const sf_pass_plan plan = {.reading = {.wanted = wanted, .levels = self->levels.dictionaries},
                               .fold = fold,
                               .context = self};
    sf_pass *pass = sf_pass_create(self->team, self->table, &self->kernels, plan, &blocks);
    sf_progress progress = sf_progress_start(label, 0);
    while (!error->status && sf_pass_remaining(pass) > 0) {
        check_signals(error);
        if (sf_clock() > self->deadline)
            sf_fail(error, SF_FAILED, "stopped by the time limit; no predictions were written");
        if (sf_team_agree(self->team, error) == SF_OK) sf_pass_work(pass, error);
        sf_progress_update(
            &progress, 1 - (double)sf_pass_remaining(pass) / (double)sf_ranges_size(&blocks), NULL);
    }
    sf_pass_destroy(pass);
    sf_ranges_clear(&blocks);
    return error->status;
}

static bool lacks_width(const sf_column *column)
{
    return column->is_copied && column->size == 0;
}

static sf_status fold_widths(void *context, const sf_rows *rows, sf_error *error)
{
    const predictor *self = context;
    const sf_schema *schema = &self->table->schema;
    for (size_t c = 0; c < schema->count; c++) {
        uint64_t *width = &self->widths[rows->thread * schema->count + c];
        for (size_t r = 0; lacks_width(&schema->columns[c]) && r < rows->tile->rows; r++) {
            const size_t length = (size_t)sf_tile_column(rows->tile, c)[r];
            if (length > *width) *width = length;
            if (length <= LONGEST_COPIED_TEXT) continue;
            sf_fail(error, SF_INVALID,
                    "the text is over the %d bytes that can be copied to predictions",
                    LONGEST_COPIED_TEXT);
            return sf_table_blame(self->table, c, rows->tile->first_row + (sf_row)r, error);
        }
    }
    return SF_OK;
}

/* Collective. Parallel HDF5 writes text of a fixed width only. */
static sf_status measure_texts(predictor *self, sf_error *error)
{
    sf_schema *schema = &self->table->schema;
    bool *wanted = sf_alloc(schema->count, sizeof *wanted), any = false;
    for (size_t c = 0; c < schema->count; c++) any |= wanted[c] = lacks_width(&schema->columns[c]);
    self->widths = sf_alloc(self->team->threads * schema->count, sizeof *self->widths);
    if (any && read_table(self, "measuring text", wanted, fold_widths, error) == SF_OK) {
        for (size_t i = schema->count; i < self->team->threads * schema->count; i++)
            self->widths[i % schema->count] =
                sf_max(self->widths[i % schema->count], self->widths[i]);
        sf_team_max(self->team, self->widths, schema->count);
        for (size_t c = 0; c < schema->count; c++)
            if (wanted[c]) schema->columns[c].size = sf_max(self->widths[c], 1);
    }
    free(self->widths);
    free(wanted);
    return error->status;
}

/* A block's SHAP values can take minutes, which a signal should not wait for. */
static sf_status put_shap(void *context, sf_range rows, const double *values, sf_error *error)
{
    const predictor *self = context;
    if (check_signals(error)) return error->status;
    return sf_predictions_put(self->output, self->model_count, rows, values, error);
}

static sf_status fold_predictions(void *context, const sf_rows *rows, sf_error *error)
{
    const predictor *self = context;
    double *outputs[MOST_MODELS + 1] = {0};
    for (size_t i = 0; i < self->model_count; i++) {
        const sf_model_type *type = self->stages[i]->model;
        outputs[i] = sf_alloc(rows->tile->rows * type->outputs(self->models[i]), sizeof(double));
        type->predict(self->models[i], &self->kernels, rows->tile, outputs[i]);
    }
    sf_predictions_add(self->output, rows->thread, rows->tile, (const double *const *)outputs,
                       rows->closes_block, error);
    for (size_t i = 0; i < self->model_count; i++) free(outputs[i]);
    if (!error->status && self->explained != SF_NOT_FOUND)
        self->stages[self->explained]->model->explain(self->models[self->explained], &self->kernels,
                                                      rows->tile, put_shap, context, error);
    return error->status;
}

/* Collective. */
static sf_record *describe_output(const predictor *self, const sf_predict_request *request)
{
    const sf_table *table = self->table;
    sf_record *record = sf_record_create(), *run = sf_record_group(record, "run");
    sf_start_describe(self->team, &self->kernels, run);
    sf_record_put_text(run, "results", request->results);
    sf_record_put_texts(run, "files", &table->paths);
    int64_t *first_rows =
        sf_record_array(run, "first_row", SF_INTEGERS, 1, &table->paths.count)->integers;
    for (size_t i = 0; i < table->paths.count; i++) first_rows[i] = table->partitions[i].first_row;
    static const char *const copied[] = {"trees/classes", "linear/targets"};
    for (size_t i = 0; i < SF_COUNT(copied); i++)
        if (sf_record_find(self->results, copied[i]))
            sf_record_put_copy(record, copied[i], sf_record_find(self->results, copied[i]));
    if (request->shap)
        sf_record_put_texts(record, "trees/features",
                            &(sf_strings){self->levels.columns.items, self->levels.feature_count});
    return record;
}

/* Collective. */
static sf_status write_predictions(predictor *self, const sf_claim *claim,
                                   const sf_predict_request *request, sf_error *error)
{
    sf_prediction_shape shapes[MOST_MODELS + 1];
    size_t count = self->model_count;
    for (size_t i = 0; i < count; i++)
        shapes[i] = (sf_prediction_shape){sf_format("%s/prediction", self->stages[i]->type->name),
                                          self->stages[i]->model->outputs(self->models[i]), 1};
    if (self->explained != SF_NOT_FOUND)
        shapes[count++] =
            (sf_prediction_shape){sf_format("%s/shap", self->stages[self->explained]->type->name),
                                  shapes[self->explained].outputs, self->levels.feature_count + 1};
    bool *wanted = sf_alloc(self->table->schema.count, sizeof *wanted);
    memset(wanted, true, self->table->schema.count);
    sf_record *description = describe_output(self, request);

    sf_signals_catch();
    if (sf_predictions_start(self->team, claim, request->output, self->table, shapes, count,
                             description, &self->output, error) == SF_OK)
        read_table(self, "predicting", wanted, fold_predictions, error);
    if (sf_predictions_finish(self->output, error) == SF_OK)
        sf_log("wrote %" PRId64 " rows to %s", self->table->rows[SF_INPUT].end, request->output);
    sf_record_destroy(description);
    for (size_t i = 0; i < count; i++) free(shapes[i].path);
    free(wanted);
    return error->status;
}

sf_status sf_predict(const sf_team *team, const sf_predict_request *request, sf_error *error)
{
    predictor self = {.team = team,
                      .deadline = team->start_time + request->time_limit,
                      .explained = SF_NOT_FOUND};
    sf_claim *claim = NULL;
    if (!sf_start_kernels(team, &self.kernels, error) &&
        !sf_archive_read(team, request->results, SF_RESULTS, &self.results, error) &&
        load_models(&self, request->shap, error))
        sf_error_locate(error, "%s", request->results);
    if (!error->status) {
        select_columns(&self, request);
        const bool replacing =
            team->rank == 0 && sf_archive_content(request->output) == SF_PREDICTIONS;
        const sf_table_files files = {&request->files, NULL, replacing ? request->output : NULL};
        if (!sf_table_open(team, files, &self.settings.selection, &self.table, error) &&
            !check_kinds(&self, error) && !check_units(&self, error) &&
            !sf_start_check_output(team, self.table, request->output, SF_PREDICTIONS, error) &&
            !measure_texts(&self, error) && !sf_start_claim(team, request->output, &claim, error))
            write_predictions(&self, claim, request, error);
    }

    sf_claim_release(claim);
    sf_table_close(self.table);
    for (size_t i = 0; i < self.model_count; i++)
        if (self.models[i]) self.stages[i]->model->destroy(self.models[i]);
    sf_levels_clear(&self.levels);
    sf_settings_clear(&self.settings);
    sf_record_destroy(self.results);
    return error->status;
}
