#include "job/held_out/held_out.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "job/held_out/ids.h"
#include "job/held_out/models.h"
#include "job/setup.h"
#include "store/disk/drafts.h"
#include "store/disk/files.h"
#include "table/write/predictions.h"

typedef struct {
    sf_attempt *attempt;
    sf_context context; /* the attempt's, with the levels */
    sf_levels levels;
    sf_section section; /* of the rows that are written */
    sf_held_out_ids ids;
    sf_table written; /* a shallow copy of their table, as a list even if it is a cube */

    size_t model_count;
    sf_held_out_models *models;
    sf_prediction_shape *shapes; /* each model's, and then those of the folds */
    size_t shape_count;
    sf_predictions *file;
} writer;

static sf_status open_models(writer *self, sf_error *error)
{
    const sf_record *results = self->attempt->record;
    if (sf_levels_load_for(&self->context.table->schema, sf_record_find(results, SF_LEVELS_GROUP),
                           &self->levels, error))
        return error->status;
    self->context.levels = &self->levels;
    self->models = sf_alloc(sf_job_stage_count, sizeof *self->models);
    for (size_t i = 0; !error->status && i < sf_job_stage_count; i++) {
        const sf_job_stage *stage = &sf_job_stages[i];
        const sf_record *own = sf_record_find(results, stage->type->name);
        if (own && stage->model && stage->type->is_model)
            sf_held_out_models_open(&self->models[self->model_count++], &self->context,
                                    self->attempt->settings, stage, own, error);
    }
    return self->model_count > 0 ? error->status : sf_record_reject("run/settings", error);
}

/* An sf_safe_point. */
static sf_status poll(void *context, const sf_slice *slice, sf_error *error)
{
    const writer *self = context;
    sf_pacer *pacer = &self->attempt->pacer;
    const sf_verdict verdict = sf_pacer_decide(pacer, self->context.team);
    if (!verdict.stop || slice->is_last) return SF_OK;
    const sf_settings *settings = self->attempt->settings;
    const bool stalls = verdict.out_of_time && !pacer->gained;
    return sf_fail(error, stalls ? SF_FAILED : SF_STOPPED,
                   "%s is finished, but the job stopped before %s was; run the same command%s",
                   settings->output, settings->predictions, stalls ? " with more time" : " again");
}

/* Collective. */
static sf_status read_blocks(writer *self, sf_table *table, sf_section section, sf_pass_plan plan,
                             sf_error *error)
{
    plan.safe_point = poll;
    plan.context = self;
    sf_ranges blocks = {0};
    sf_ranges_add(&blocks, table->blocks[section]);
    sf_pass *pass =
        sf_pass_create(self->context.team, table, self->context.kernels, plan, &blocks, 0);
    sf_pass_run(pass, error);
    sf_pass_destroy(pass);
    sf_ranges_clear(&blocks);
    return error->status;
}

/* Collective. */
static sf_status run_pass(writer *self, const char *label, sf_fold *fold, sf_error *error)
{
    bool *wanted = sf_wanted_columns(self->context.table, SF_LATER_READING, true);
    const sf_pass_plan plan = {.label = label,
                               .reading = {.wanted = wanted, .levels = self->levels.dictionaries},
                               .holdout = &self->attempt->settings->holdout,
                               .fold = fold};
    read_blocks(self, self->context.table, self->section, plan, error);
    free(wanted);
    return error->status;
}

/* Collective. */
static sf_status read_ids(writer *self, const char *label, sf_fold *fold, sf_error *error)
{
    const sf_schema *schema = &self->ids.table->schema;
    if (sf_schema_first_copy(schema) == schema->count) return SF_OK;
    const sf_pass_plan plan = {.label = label, .reading.wanted = self->ids.wanted, .fold = fold};
    return read_blocks(self, self->ids.table, SF_INPUT, plan, error);
}

/* An sf_fold. */
static sf_status measure_ids(void *context, const sf_rows *rows, sf_error *error)
{
    writer *self = context;
    return sf_measurements_add(&self->ids.measurements, rows->tile, error);
}

/* An sf_fold. */
static sf_status copy_ids(void *context, const sf_rows *rows, sf_error *error)
{
    const writer *self = context;
    const sf_schema *schema = &self->written.schema;
    const sf_tile *tile = rows->tile;
    sf_predictions_open_tile(self->file, rows->thread, tile->first_row, tile->rows, error);
    for (size_t c = sf_schema_first_copy(schema); !error->status && c < schema->count; c++)
        sf_predictions_copy(self->file, rows->thread, c, tile->cells[c], sf_tile_column(tile, c),
                            error);
    return error->status;
}

/* Collective. */
static sf_status open_ids(writer *self, sf_error *error)
{
    const sf_team *team = self->context.team;
    sf_measurements *measurements = &self->ids.measurements;
    if (sf_held_out_ids_open(&self->ids, team, self->context.table, self->section, error))
        return error->status;
    if (sf_measurements_are_needed(measurements)) {
        if (read_ids(self, "measuring ids", measure_ids, error)) return error->status;
        sf_measurements_merge(measurements, team);
    }
    sf_measurements_settle(measurements);
    self->written = *self->ids.table;
    self->written.schema.dimensions = (sf_strings){0};
    return SF_OK;
}

static bool lacks_folds(const sf_held_out_models *models)
{
    return models->folding && !sf_folding_is_done(models->folding);
}

/* An sf_fold. */
static sf_status tally(void *context, const sf_rows *rows, sf_error *error)
{
    const writer *self = context;
    for (size_t m = 0; !error->status && m < self->model_count; m++)
        sf_held_out_models_tally(&self->models[m], rows, error);
    return error->status;
}

/* Collective. The folds of all models are of one kind, and so take the same passes. */
static sf_status find_folds(writer *self, sf_error *error)
{
    while (!error->status && lacks_folds(self->models)) {
        if (run_pass(self, "finding the folds", tally, error)) break;
        for (size_t m = 0; !error->status && m < self->model_count; m++) {
            sf_folding_merge(self->models[m].folding);
            sf_folding_advance(self->models[m].folding, error);
        }
    }
    return error->status;
}

/* Rows are dealt out otherwise for a model that takes the target for classes, than for one that
 * takes it for a number. The last model's folds are /fold, and other ones lie beside their model.
 */
static bool has_own_folds(const writer *self, size_t m)
{
    const sf_held_out_models *last = &self->models[self->model_count - 1];
    if (!last->folding) return false;
    const sf_folds *folds = sf_folding_folds(last->folding);
    return folds->kind == SF_DEALT_FOLDS &&
           folds->classes != sf_folding_folds(self->models[m].folding)->classes;
}

static void shape_outputs(writer *self)
{
    self->shapes = sf_alloc(2 * self->model_count, sizeof *self->shapes);
    self->shape_count = self->model_count;
    for (size_t m = 0; m < self->model_count; m++) {
        const sf_held_out_models *models = &self->models[m];
        self->shapes[m] = (sf_prediction_shape){.path = sf_format("%s/prediction", models->name),
                                                .outputs = models->outputs,
                                                .terms = 1};
        const bool is_last = m + 1 == self->model_count;
        if (!is_last && !has_own_folds(self, m)) continue;
        self->shapes[self->shape_count++] = (sf_prediction_shape){
            .path = is_last ? sf_text_copy("fold") : sf_format("%s/fold", models->name),
            .outputs = 1,
            .terms = 1,
            .has_integers = true};
    }
}

/* An sf_fold. */
static sf_status predict(void *context, const sf_rows *rows, sf_error *error)
{
    const writer *self = context;
    const size_t count = sf_tile_unfiltered(rows->tile)->rows, thread = rows->thread;
    const sf_range all = {0, (sf_row)count};
    const sf_row first = rows->tile->first_row - self->context.table->rows[self->section].begin;
    sf_predictions_open_tile(self->file, thread, first, count, error);
    for (size_t m = 0, next = self->model_count; !error->status && m < self->model_count; m++) {
        int64_t folds[SF_MAX_TILE_ROWS];
        double *values = sf_alloc(count * self->models[m].outputs, sizeof *values);
        if (sf_held_out_models_predict(&self->models[m], rows, folds, values, error) == SF_OK)
            sf_predictions_put(self->file, thread, m, all, values, error);
        if (!error->status && (m + 1 == self->model_count || has_own_folds(self, m)))
            sf_predictions_put(self->file, thread, next++, all, folds, error);
        free(values);
    }
    return error->status;
}

/* Collective. */
static sf_record *describe(const writer *self)
{
    const sf_table *table = &self->written;
    sf_record *record = sf_record_create(), *run = sf_record_group(record, "run");
    sf_setup_describe(self->context.team, self->context.kernels, run);
    sf_record_put_text(run, "results", self->attempt->settings->output);
    sf_predictions_describe_files(table, run);
    for (const sf_held_out_models *each = self->models; each < self->models + self->model_count;
         each++)
        sf_model_copy_labels(each->type, each->results, each->name, record);
    return record;
}

/* Collective. */
static sf_status write_draft(writer *self, const char *draft, sf_error *error)
{
    sf_record *description = describe(self), *counts = sf_record_create();
    shape_outputs(self);
    self->file = sf_predictions_create(
        self->context.team, (sf_predictions_plan){.name = self->attempt->settings->predictions,
                                                  .table = &self->written,
                                                  .outputs = self->shapes,
                                                  .output_count = self->shape_count,
                                                  .heap_starts = self->ids.measurements.heap_starts,
                                                  .counts = counts});
    sf_predictions_start(self->file, draft, description, error);
    if (!error->status) run_pass(self, "predicting held-out rows", predict, error);
    if (!error->status) read_ids(self, "copying ids", copy_ids, error);
    if (!error->status) sf_predictions_finish(self->file, error);
    sf_predictions_destroy(self->file);
    sf_record_destroy(counts);
    sf_record_destroy(description);
    return error->status;
}

/* Collective. */
static sf_status publish(writer *self, const char *path, sf_error *error)
{
    const sf_team *team = self->context.team;
    char *target = sf_path_follow(path), *draft = sf_draft_name(target);
    sf_team_broadcast_new(team, (void **)&draft, &(size_t){strlen(draft) + 1});
    sf_claim *claim;
    if (sf_setup_claim(team, path, &claim, error) == SF_OK) {
        write_draft(self, draft, error);
        if (team->rank == 0 && !error->status) sf_claim_publish(claim, draft, target, error);
        if (team->rank == 0 && error->status) sf_claim_discard(claim, draft, error);
    }
    sf_claim_release(claim);
    free(draft);
    free(target);
    return sf_team_agree(team, error);
}

sf_status sf_held_out_write(sf_attempt *attempt, sf_error *error)
{
    const sf_settings *settings = attempt->settings;
    const bool scores_files = settings->folds == 0 && settings->validation_files.count > 0;
    writer self = {.attempt = attempt,
                   .context = attempt->context,
                   .section = scores_files ? SF_VALIDATION : SF_INPUT};
    sf_pacer_unwatch(&attempt->pacer);
    if (open_models(&self, error)) sf_error_locate(error, "%s", settings->output);
    if (!error->status) open_ids(&self, error);
    if (!error->status) find_folds(&self, error);
    if (!error->status) publish(&self, settings->predictions, error);
    if (!error->status)
        sf_log("wrote %" PRId64 " rows to %s", self.written.rows[SF_INPUT].end,
               settings->predictions);
    for (size_t i = 0; i < self.shape_count; i++) free(self.shapes[i].path);
    for (size_t m = 0; m < self.model_count; m++) sf_held_out_models_close(&self.models[m]);
    sf_held_out_ids_close(&self.ids);
    free(self.shapes);
    free(self.models);
    sf_levels_clear(&self.levels);
    return error->status;
}
