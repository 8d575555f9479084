#include "job/predict/predictor.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "job/settings/description.h"
#include "job/settings/groups.h"
#include "job/setup.h"
#include "job/stages.h"
#include "rows/expression/syntax.h"
#include "rows/program.h"
#include "store/checksum.h"
#include "store/disk/files.h"

/* Work is reckoned in steps of about a nanosecond; see sf_model_type. */
enum { BLOCK_STEPS = 1 << 28, FEWEST_BLOCK_ROWS = 64 };

/* The stages that always give a model, or one that explains itself, as "a or b". The caller frees
 * it. */
static char *list_model_stages(bool explaining)
{
    char *list = sf_text_copy("");
    for (size_t i = 0; i < sf_job_stage_count; i++) {
        const sf_job_stage *stage = &sf_job_stages[i];
        if (!stage->model || stage->model->mark || (explaining && !stage->model->explain)) continue;
        char *longer = sf_format("%s%s%s", list, *list ? " or " : "", stage->type->name);
        free(list);
        list = longer;
    }
    return list;
}

/* Its type is null if the results hold no model of that stage. */
static sf_loaded_model model_of(const sf_predictor *self, const sf_job_stage *stage)
{
    const void *settings = stage->model ? sf_settings_of(&self->settings, stage->type) : NULL;
    if (!settings) return (sf_loaded_model){0};
    const bool is_grouped = sf_settings_group(&self->settings, stage->type);
    const sf_model_type *type = is_grouped ? stage->model->grouped : stage->model;
    const sf_record *results =
        sf_record_find(is_grouped ? sf_record_find(self->results, SF_GROUPS_GROUP) : self->results,
                       stage->type->name);
    if (!type || !results || results->kind != SF_GROUP ||
        (type->mark && !sf_record_find(results, type->mark)))
        return (sf_loaded_model){0};
    return (sf_loaded_model){.type = type,
                             .settings = settings,
                             .group = stage->type->name,
                             .results = results,
                             .is_grouped = is_grouped};
}

static sf_status find_models(sf_predictor *self, bool shap, sf_error *error)
{
    self->models = sf_alloc(sf_job_stage_count, sizeof *self->models);
    for (size_t i = 0; i < sf_job_stage_count; i++) {
        const sf_loaded_model model = model_of(self, &sf_job_stages[i]);
        if (!model.type) continue;
        if (shap && model.type->explain) self->explained = self->model_count;
        self->has_groups |= model.is_grouped;
        self->models[self->model_count++] = model;
    }
    char *stages = list_model_stages(shap);
    if (shap && self->explained == SF_NOT_FOUND)
        sf_fail(error, SF_INVALID, "it holds no %s for --shap to explain; add %s to [job] stages",
                stages, stages);
    else if (self->model_count == 0)
        sf_fail(error, SF_INVALID,
                "it holds no model; add %s to [job] stages, or set [covariance] components",
                stages);
    free(stages);
    return error->status;
}

/* Gives results that have no /levels those of a table with only these numeric features. */
static void add_plain_levels(sf_record *results, const sf_strings *features)
{
    const size_t ends = features->count + 1;
    sf_record *group = sf_record_group(results, SF_LEVELS_GROUP);
    sf_record_put_integer(group, "features", (int64_t)features->count);
    sf_record_put_texts(group, "columns", features);
    sf_record_array(group, "starts", SF_INTEGERS, 1, &ends);
    char **kinds = sf_record_array(group, "kinds", SF_TEXTS, 1, &features->count)->texts;
    for (size_t f = 0; f < features->count; f++) kinds[f] = sf_text_copy("number");
}

static bool predicts_targets(const sf_predictor *self)
{
    for (size_t i = 0; i < self->model_count; i++)
        if (!self->models[i].type->numeric_features) return true;
    return false;
}

static sf_status load_levels(sf_predictor *self, sf_error *error)
{
    const bool has_targets = predicts_targets(self);
    if (!has_targets) {
        const sf_strings features =
            sf_record_texts(self->models->results, self->models->type->numeric_features, error);
        add_plain_levels(self->results, &features);
    }
    if (sf_levels_load(sf_record_find(self->results, SF_LEVELS_GROUP), &self->levels, error))
        return error->status;
    if (has_targets && self->levels.feature_count == self->levels.columns.count)
        return sf_record_reject(SF_LEVELS_GROUP "/features", error);
    return error->status;
}

/* Collective. */
static sf_status load_models(sf_predictor *self, bool shap, sf_error *error)
{
    if (sf_settings_recall(self->results, &self->settings, error)) return error->status;
    if (find_models(self, shap, error)) return error->status;
    if (load_levels(self, error)) return error->status;
    for (size_t i = 0; !error->status && i < self->model_count; i++) {
        sf_loaded_model *model = &self->models[i];
        if (model->is_grouped && sf_grouping_fetch(self->team, self->results, model->group,
                                                   model->type->group_members, error))
            break;
        model->type->load(model->results, &self->levels, &model->loaded, error);
        const bool takes_offset = self->settings.selection.offset && !model->type->numeric_features;
        if (takes_offset != (sf_record_find(model->results, "offset") != NULL))
            sf_record_reject("offset", error);
    }
    return error->status;
}

/* Collective. */
static sf_status prepare_models(sf_predictor *self, sf_error *error)
{
    if (self->has_groups)
        sf_grouping_open(&self->grouping, self->results, &self->table->schema, error);
    for (size_t i = 0; !error->status && i < self->model_count; i++) {
        const sf_loaded_model *model = &self->models[i];
        const sf_model_job job = {self->team, model->settings, &self->table->schema,
                                  model->is_grouped ? self->grouping.count : 1};
        if (model->type->prepare) model->type->prepare(model->loaded, &job, error);
    }
    return error->status ? sf_error_locate(error, "%s", self->request->results) : SF_OK;
}

static void add_keys(sf_strings *by, const sf_record *group, const char *path)
{
    const sf_strings names = sf_record_texts(group, path, &(sf_error){0});
    for (size_t k = 0; k < names.count; k++)
        if (sf_strings_find(by, names.items[k]) == SF_NOT_FOUND) sf_strings_add(by, names.items[k]);
}

/* Every model of the target must give them. */
static sf_status load_intervals(sf_predictor *self, double level, sf_error *error)
{
    if (!predicts_targets(self))
        return sf_fail(error, SF_INVALID,
                       "--interval is for a model of a target, and these results have none; leave "
                       "it out");
    for (size_t i = 0; !error->status && i < self->model_count; i++) {
        sf_loaded_model *model = &self->models[i];
        if (model->type->numeric_features) continue;
        if (model->is_grouped)
            return sf_fail(error, SF_INVALID,
                           "--interval is for a model of the whole table, and these results have "
                           "one for each group; leave it out, or fit one model without [groups]");
        sf_intervals_load(model->results, model->type->outputs(model->loaded), level,
                          &model->intervals, error);
    }
    return error->status;
}

/* A glob may match other columns in these files, so the keys go by their names. Those of the groups
 * come before the models' own. */
static void select_keys(sf_predictor *self)
{
    sf_selection *selection = &self->settings.selection;
    sf_strings_clear(&selection->by);
    if (self->has_groups) add_keys(&selection->by, self->results, SF_GROUPS_GROUP "/by");
    for (const sf_loaded_model *model = self->models; model < self->models + self->model_count;
         model++)
        if (model->type->keys) add_keys(&selection->by, model->results, model->type->keys);
}

/* Turns the job's selection into one for its model's features, of which the offset is the last. */
static void select_columns(sf_predictor *self, const sf_predict_request *request)
{
    sf_selection *selection = &self->settings.selection;
    sf_strings *dropped[] = {&selection->target,  &selection->weight,      &selection->features,
                             &selection->exclude, &selection->categorical, &selection->dimensions};
    for (size_t i = 0; i < SF_COUNT(dropped); i++) sf_strings_clear(dropped[i]);
    select_keys(self);
    for (size_t f = 0; f < sf_levels_feature_count(&self->levels); f++) {
        sf_strings_add(&selection->features, self->levels.columns.items[f]);
        if (sf_levels_apply_to(&self->levels, f))
            sf_strings_add(&selection->categorical, self->levels.columns.items[f]);
    }
    self->has_offset = selection->offset && predicts_targets(self);
    if (self->has_offset) sf_strings_add(&selection->features, selection->offset);
    free(selection->offset);
    selection->offset = NULL;
    sf_strings_extend(&selection->dimensions, &request->dimensions);
    if (request->path) {
        free(selection->path);
        selection->path = sf_text_copy(request->path);
    }
    /* The job's filter says which rows were fit to learn from, and not which are to be scored. */
    sf_condition_setting.clear(&selection->filter);
    selection->filter =
        (sf_expression){.text = request->where ? sf_text_copy(request->where) : NULL};
    selection->keep = request->keep;
    selection->predicting = true;
    selection->earlier_columns = sf_record_find(self->results, "run/input/columns");
}

static sf_status check_kinds(const sf_predictor *self, sf_error *error)
{
    const sf_schema *schema = &self->table->schema;
    if (schema->feature_count != self->levels.feature_count + self->has_offset)
        return sf_record_reject(SF_LEVELS_GROUP "/columns", error);
    for (size_t f = 0; f < schema->feature_count; f++) {
        const bool text = schema->columns[f].kind == SF_TEXT;
        if (text != (f < self->levels.feature_count && sf_levels_are_text(&self->levels, f)))
            return sf_fail(
                error, SF_INVALID,
                "%s: the column '%s' is %s, but the model was fitted to %s; make them agree "
                "(for CSV, with 'shardfit import --like')",
                *self->table->paths.items, schema->columns[f].name, text ? "text" : "numeric",
                text ? "numbers" : "text");
    }
    return SF_OK;
}

static sf_status match_columns(sf_predictor *self, sf_error *error)
{
    sf_table *table = self->table;
    const sf_record *fitted = sf_record_find(self->results, "run/input/columns");
    if (sf_schema_match_model(&table->schema, fitted, error))
        return sf_error_locate(error, "%s%s", *table->paths.items,
                               table->paths.count > 1 ? " or a later file" : "");
    sf_levels_match(&self->levels, &table->schema);
    return SF_OK;
}

static size_t steps_for_row(const sf_predictor *self)
{
    size_t steps = 0;
    for (size_t i = 0; i < self->model_count; i++) {
        const sf_loaded_model *model = &self->models[i];
        if (model->type->row_steps)
            steps += model->type->row_steps(model->results, i == self->explained);
    }
    return steps;
}

/* A usual block's SHAP values can take minutes, and there is no safe point inside one. A row's
 * predictions do not depend on the rows beside it, so blocks may be cut at will. */
static void shorten_blocks(const sf_predictor *self)
{
    sf_table *table = self->table;
    const size_t row_steps = steps_for_row(self);
    while (table->block_rows > FEWEST_BLOCK_ROWS && table->block_rows * row_steps > BLOCK_STEPS)
        table->block_rows /= 2;
    table->tile_rows = sf_min(table->tile_rows, table->block_rows);
    const sf_row rows = (sf_row)table->block_rows;
    const sf_block count = (table->rows[SF_INPUT].end + rows - 1) / rows;
    table->blocks[SF_INPUT] = (sf_range){0, count};
    table->blocks[SF_VALIDATION] = (sf_range){count, count};
    table->rows[SF_VALIDATION] = (sf_range){count * rows, count * rows};
}

static void shape_bounds(sf_predictor *self, sf_loaded_model *model)
{
    const char *const names[] = {"lower", "upper"};
    model->lower_shape = self->shape_count;
    for (size_t side = 0; side < SF_COUNT(names); side++)
        self->shapes[self->shape_count++] =
            (sf_prediction_shape){sf_format("%s/%s", model->group, names[side]),
                                  sf_interval_targets(model->intervals.form), 1, false};
}

static void shape_outputs(sf_predictor *self)
{
    self->shapes = sf_alloc(3 * self->model_count + 1, sizeof *self->shapes);
    for (size_t i = 0; i < self->model_count; i++) {
        const sf_loaded_model *model = &self->models[i];
        const char *name = model->type->output_name ? model->type->output_name : "prediction";
        self->shapes[self->shape_count++] = (sf_prediction_shape){
            sf_format("%s/%s", model->group, name), model->type->outputs(model->loaded), 1, false};
    }
    if (self->explained != SF_NOT_FOUND)
        self->shapes[self->shape_count++] = (sf_prediction_shape){
            sf_format("%s/shap", self->models[self->explained].group),
            self->shapes[self->explained].outputs, self->levels.feature_count + 1, false};
    for (size_t i = 0; i < self->model_count; i++)
        if (self->models[i].intervals.reaches) shape_bounds(self, &self->models[i]);
}

/* Collective. A glob comes to match the output, and one that the shell expands its checkpoints. */
static sf_status open_table(sf_predictor *self, const char *checkpoint_folder, sf_error *error)
{
    const sf_predict_request *request = self->request;
    sf_strings inputs = {0};
    const bool may_match =
        self->team->rank == 0 && request->files.count > 1 && sf_path_exists(checkpoint_folder);
    for (size_t i = 0; i < request->files.count; i++)
        if (!may_match || !sf_paths_are_same(request->files.items[i], checkpoint_folder))
            sf_strings_add(&inputs, request->files.items[i]);
    const bool replacing =
        self->team->rank == 0 && sf_archive_content(request->output) == SF_PREDICTIONS;
    select_columns(self, request);
    sf_rows_open(self->team, (sf_table_files){&inputs, NULL, replacing ? request->output : NULL},
                 &self->settings.selection, &self->table, error);
    sf_strings_clear(&inputs);
    return error->status;
}

sf_status sf_predictor_open(sf_predictor *self, const sf_team *team,
                            const sf_predict_request *request, const char *checkpoint_folder,
                            sf_error *error)
{
    *self = (sf_predictor){.team = team, .request = request, .explained = SF_NOT_FOUND};
    if (sf_setup_kernels(team, &self->kernels, error)) return error->status;
    if (sf_archive_read(team, request->results, SF_RESULTS, &self->results, error))
        return error->status;
    if (load_models(self, request->shap, error))
        return sf_error_locate(error, "%s", request->results);
    if (request->interval > 0 && load_intervals(self, request->interval, error))
        return sf_error_locate(error, "%s", request->results);
    if (open_table(self, checkpoint_folder, error)) return error->status;
    if (check_kinds(self, error)) return error->status;
    if (match_columns(self, error)) return error->status;
    if (prepare_models(self, error)) return error->status;
    shorten_blocks(self);
    shape_outputs(self);
    return SF_OK;
}

void sf_predictor_close(sf_predictor *self)
{
    sf_grouping_close(&self->grouping);
    sf_table_close(self->table);
    for (size_t i = 0; i < self->shape_count; i++) free(self->shapes[i].path);
    for (size_t i = 0; i < self->model_count; i++) {
        if (self->models[i].loaded) self->models[i].type->destroy(self->models[i].loaded);
        free(self->models[i].intervals.reaches);
    }
    free(self->shapes);
    free(self->models);
    sf_levels_clear(&self->levels);
    sf_settings_clear(&self->settings);
    sf_record_destroy(self->results);
}

uint64_t sf_predictor_hash_models(const sf_predictor *self)
{
    uint64_t hash =
        sf_checksum_of(sf_record_find(self->results, SF_LEVELS_GROUP), self->grouping.hash);
    for (size_t i = 0; i < self->model_count; i++)
        hash = sf_checksum_of(self->models[i].results, hash);
    return hash;
}

uint64_t sf_predictor_hash_options(const sf_predictor *self)
{
    const sf_schema *schema = &self->table->schema;
    const sf_selection *selection = &self->settings.selection;
    sf_record *options = sf_record_create();
    sf_strings copies = {0};
    for (const sf_column *copy = schema->columns + sf_schema_first_copy(schema);
         copy < schema->columns + schema->count; copy++)
        sf_strings_take(
            &copies, sf_format("%d %d %zu %s", copy->kind, copy->storage, copy->size, copy->name));
    sf_record_put_texts(options, "copies", &copies);
    sf_strings definitions = {0};
    for (size_t d = 0; d < selection->definitions.count; d++) {
        sf_strings_add(&definitions, selection->definitions.items[d].name);
        sf_strings_take(&definitions, sf_expression_spell(selection->definitions.items[d].text));
    }
    if (selection->filter.text)
        sf_strings_take(&definitions, sf_expression_spell(selection->filter.text));
    if (definitions.count) sf_record_put_texts(options, "expressions", &definitions);
    sf_strings_clear(&definitions);
    const sf_strings *dimensions = &self->table->schema.dimensions;
    if (dimensions->count) sf_record_put_texts(options, "dimensions", dimensions);
    sf_record_put_texts(options, "missing", &selection->missing);
    sf_record_put_text(options, "path", selection->path ? selection->path : "");
    sf_record_put_integer(options, "shap", self->request->shap);
    if (self->request->interval > 0)
        sf_record_put_double(options, "interval", self->request->interval);
    sf_record_put_text(options, "version", SF_VERSION);
    const uint64_t hash = sf_checksum_of(options, 0);
    sf_strings_clear(&copies);
    sf_record_destroy(options);
    return hash;
}

sf_record *sf_predictor_describe(const sf_predictor *self)
{
    const sf_predict_request *request = self->request;
    const sf_table *table = self->table;
    sf_record *record = sf_record_create(), *run = sf_record_group(record, "run");
    sf_setup_describe(self->team, &self->kernels, run);
    sf_record_put_text(run, "results", request->results);
    if (request->where) sf_record_put_text(run, "where", request->where);
    if (request->interval > 0) sf_record_put_double(run, "interval", request->interval);
    sf_predictions_describe_files(table, run);
    for (size_t i = 0; i < self->model_count; i++)
        sf_model_copy_labels(self->models[i].type, self->models[i].results, self->models[i].group,
                             record);
    const sf_strings features = {self->levels.columns.items, self->levels.feature_count};
    sf_record_put_texts(record, "counts/features", &features);
    sf_strings formulas = {0};
    for (size_t c = sf_schema_first_formula(&table->schema); c < sf_schema_width(&table->schema);
         c++)
        sf_strings_add(&formulas, table->schema.columns[c].name);
    if (formulas.count) sf_record_put_texts(record, "counts/expressions", &formulas);
    sf_strings_clear(&formulas);
    if (self->explained != SF_NOT_FOUND)
        sf_record_put_texts(sf_record_group(record, self->models[self->explained].group),
                            "features", &features);
    return record;
}
