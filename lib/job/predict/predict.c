#include "job/predict/predict.h"

#include <stdlib.h>

#include "core/memory.h"
#include "job/predict/csv_output.h"
#include "job/predict/scoring.h"
#include "runtime/signals.h"
#include "stage/pass.h"

static sf_status fold_measurements(void *context, const sf_rows *rows, sf_error *error)
{
    sf_scoring *self = context;
    return sf_measurements_add(&self->measurements, rows->tile, error);
}

typedef struct {
    const sf_scoring *scoring;
    size_t thread;
} shap_sink;

static sf_status put_shap(void *context, sf_range rows, const double *values, sf_error *error)
{
    const shap_sink *sink = context;
    return sf_predictions_put(sink->scoring->predictions, sink->thread,
                              sink->scoring->predictor.model_count, rows, values, error);
}

static sf_status copy_columns(const sf_scoring *self, size_t thread, const sf_tile *tile,
                              sf_error *error)
{
    const sf_schema *schema = &self->predictor.table->schema;
    if (tile->offsets && !error->status) {
        sf_row numbers[SF_MAX_TILE_ROWS];
        for (size_t r = 0; r < tile->rows; r++) numbers[r] = sf_tile_row(tile, r);
        sf_predictions_number(self->predictions, thread, numbers, error);
    }
    for (size_t c = sf_schema_first_copy(schema); !error->status && c < schema->count; c++)
        sf_predictions_copy(self->predictions, thread, c, tile->cells[c], sf_tile_column(tile, c),
                            error);
    return error->status;
}

static sf_status put_bounds(const sf_scoring *self, size_t thread, const sf_loaded_model *model,
                            const double *predictions, size_t rows, sf_error *error)
{
    const size_t count = rows * sf_interval_targets(model->intervals.form);
    double *bounds = sf_alloc(2 * count, sizeof *bounds);
    sf_intervals_apply(&model->intervals, predictions, rows, bounds, bounds + count);
    for (size_t side = 0; !error->status && side < 2; side++)
        sf_predictions_put(self->predictions, thread, model->lower_shape + side,
                           (sf_range){0, (sf_row)rows}, bounds + side * count, error);
    free(bounds);
    return error->status;
}

static sf_status fold_predictions(void *context, const sf_rows *rows, sf_error *error)
{
    const sf_scoring *self = context;
    const sf_predictor *predictor = &self->predictor;
    const sf_tile *tile = rows->tile;
    const sf_range range = {0, (sf_row)tile->rows};
    sf_gap_counts_flags(self->gaps, rows->thread, tile);
    sf_predictions_open_tile(self->predictions, rows->thread, tile->first_row, tile->rows, error);
    if (error->status || tile->rows == 0) return error->status;

    sf_gap_counts_levels(self->gaps, rows->thread, tile);
    sf_group groups[SF_MAX_TILE_ROWS];
    if (predictor->has_groups) {
        sf_group_index_find(predictor->grouping.index, tile, groups);
        sf_gap_counts_groups(self->gaps, rows->thread, groups, tile->rows);
    }
    for (size_t m = 0; !error->status && m < predictor->model_count; m++) {
        const sf_model_type *type = predictor->models[m].type;
        double *values = sf_alloc(tile->rows * predictor->shapes[m].outputs, sizeof *values);
        if (predictor->models[m].is_grouped)
            type->predict_by_group(predictor->models[m].loaded, tile, groups, values);
        else
            type->predict(predictor->models[m].loaded, &predictor->kernels, tile, values);
        sf_gap_counts_predictions(self->gaps, rows->thread, tile, m, values);
        sf_predictions_put(self->predictions, rows->thread, m, range, values, error);
        if (!error->status && predictor->models[m].intervals.reaches)
            put_bounds(self, rows->thread, &predictor->models[m], values, tile->rows, error);
        free(values);
        if (!error->status && m == predictor->explained)
            type->explain(predictor->models[m].loaded, &predictor->kernels, tile, put_shap,
                          &(shap_sink){self, rows->thread}, error);
    }
    return copy_columns(self, rows->thread, tile, error);
}

/* Collective. Takes in the blocks that all ranks have folded. */
static void merge_pass(sf_scoring *self, sf_pass *pass)
{
    sf_ranges done = {0};
    sf_pass_collect(pass, &done);
    sf_ledger_merge(&self->ledger, self->reading, &done);
    sf_ranges_clear(&done);
    if (self->reading == SF_SCAN_READING)
        sf_measurements_merge(&self->measurements, self->predictor.team);
    else
        sf_gap_counts_merge(self->gaps);
}

/* An sf_safe_point. */
static sf_status safe_point(void *context, const sf_slice *slice, sf_error *error)
{
    sf_scoring *self = context;
    const sf_team *team = self->predictor.team;
    sf_pacer_note_gain(&self->pacer);
    /* After the very last block, publishing takes no longer than a checkpoint; but for CSV. */
    const sf_destination destination = self->predictor.request->destination;
    const bool is_scored = self->reading == SF_FIRST_READING && slice->is_last;
    if (is_scored && destination != SF_TO_CSV_FILE) return SF_OK;

    const sf_verdict verdict =
        is_scored ? (sf_verdict){.checkpoint = true} : sf_pacer_decide(&self->pacer, team);
    if (destination == SF_TO_STANDARD_OUTPUT)
        return verdict.stop ? sf_fail(error, SF_STOPPED, "stopped by %s before any row was printed",
                                      sf_signal_name(verdict.signal))
                            : SF_OK;
    /* A successor carries on in this very file, which must not be written for long after that. */
    if (team->rank == 0) sf_claim_check(self->claim, error);
    if (sf_team_agree(team, error) || !verdict.checkpoint) return error->status;

    if (verdict.stop) sf_pacer_unwatch(&self->pacer);
    if (sf_table_verify(team, self->predictor.table, error)) return error->status;
    sf_pacer_begin_checkpoint(&self->pacer);
    merge_pass(self, slice->pass);
    sf_scoring_save(self, slice->activity, error);
    sf_pacer_note_checkpoint(&self->pacer);
    return verdict.stop ? sf_verdict_report(verdict, self->subfolder, error) : error->status;
}

/* Collective. Folds the blocks that the ledger lacks. */
static sf_status run_pass(sf_scoring *self, sf_reading reading, const char *label, sf_fold *fold,
                          sf_error *error)
{
    const sf_predictor *predictor = &self->predictor;
    const sf_range all = predictor->table->blocks[SF_INPUT];
    sf_ranges blocks = sf_ranges_complement(&self->ledger.blocks[reading], all);
    bool *wanted = sf_wanted_columns(predictor->table, reading, true);
    const sf_pass_plan plan = {.label = label,
                               .reading = {.wanted = wanted,
                                           .levels = predictor->levels.dictionaries,
                                           .digests = self->ledger.fresh},
                               .fold = fold,
                               .safe_point = safe_point,
                               .context = self};
    self->reading = reading;
    sf_pass *pass = sf_pass_create(predictor->team, predictor->table, &predictor->kernels, plan,
                                   &blocks, all.end - sf_ranges_size(&blocks));
    if (sf_pass_run(pass, error) == SF_OK) merge_pass(self, pass);
    sf_pass_destroy(pass);
    sf_ranges_clear(&blocks);
    free(wanted);
    return error->status;
}

sf_status sf_predict(const sf_team *team, const sf_predict_request *request, sf_error *error)
{
    sf_scoring self;
    sf_signals_catch();
    sf_scoring_begin(&self, team, request, error);
    if (!error->status && sf_measurements_are_needed(&self.measurements))
        run_pass(&self, SF_SCAN_READING, request->where ? "choosing rows" : "measuring text",
                 fold_measurements, error);
    if (!error->status && !self.predictions) sf_scoring_start_draft(&self, error);
    if (!error->status) run_pass(&self, SF_FIRST_READING, "predicting", fold_predictions, error);
    if (!error->status) sf_scoring_publish(&self, error);
    sf_scoring_end(&self, error);
    if (error->status || request->destination != SF_TO_STANDARD_OUTPUT) {
        sf_record_destroy(self.to_print);
        return error->status;
    }

    /* The files are gone by now, since a reader such as `head` may end the process. */
    sf_signals_release();
    if (self.to_print) sf_csv_output_print(self.to_print, error);
    sf_record_destroy(self.to_print);
    return sf_team_agree(team, error);
}
