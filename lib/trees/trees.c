/* The phases of the trees stage: passes to choose the bins and any folds, a load, and then a step
 * for each round, or for each part of a long one. Any trials and folds come first. */
#include "trees/trees.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "model/conformal.h"
#include "model/metrics.h"
#include "model/target.h"
#include "stage/folding.h"
#include "trees/bins/sketch.h"
#include "trees/bins/statistics.h"
#include "trees/check.h"
#include "trees/choose/selection.h"
#include "trees/grow/defaults.h"
#include "trees/grow/monotone.h"
#include "trees/resources.h"

/* The sketch exists in the first pass, the shards from the load, and the scores at the end. */
typedef struct {
    const sf_context *context;
    const sf_tree_settings *settings;
    double *directions; /* [features] */
    sf_tree_fit fit;    /* of the final model, which owns the bins */
    sf_target target;
    sf_sketch *sketch;
    sf_folding *folding;           /* while folds are to be found or boosted */
    sf_model_selection *selection; /* or null */
    sf_shards *shards;
    bool is_loaded;
    sf_gpu *gpu; /* from the load to the end, if it has one */
    sf_record *scores;
} trees;

/* Classes are spread evenly over the folds, so those must be known. */
static void open_folding(trees *self)
{
    const sf_tree_settings *settings = self->settings;
    const size_t folds = sf_tree_settings_dealt_folds(settings);
    if (folds == 0 || self->folding) return;
    const bool has_classes = sf_objective_has_classes(self->target.objective);
    self->folding = sf_folding_create(self->context, folds,
                                      has_classes ? sf_max(self->fit.model.outputs, 2) : 1,
                                      settings->fold_seed);
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    trees *self = *task = sf_alloc(1, sizeof *self);
    const sf_schema *schema = &context->table->schema;
    *self = (trees){.context = context,
                    .settings = settings,
                    .fit.in_force = *(const sf_tree_settings *)settings,
                    .directions = sf_alloc(schema->feature_count, sizeof(double))};
    self->fit.model.binning = sf_binning_create(context->levels, (size_t)self->settings->bins);
    self->sketch = sf_sketch_create(context);
    if (sf_monotone_directions(&self->settings->monotone, schema, self->directions, error))
        return error->status;
    if (sf_target_create(context, self->settings->objective, &self->target, error))
        return error->status;
    const sf_objective *objective = self->fit.model.objective = self->target.objective;
    if (!sf_objective_has_classes(objective)) open_folding(self);
    if (schema->offset != SF_NOT_FOUND)
        self->fit.model.offset = schema->columns[schema->offset].name;
    if (self->fit.model.offset && objective->target == SF_CLASSES)
        return sf_fail(error, SF_INVALID,
                       "softmax has a margin for each class, and [input] offset would cancel among "
                       "them; remove it, or make it a feature");
    if (self->settings->monotone.count && objective->target == SF_CLASSES)
        return sf_fail(
            error, SF_INVALID,
            "[trees] monotone cannot hold for every class of softmax at once; remove it");
    return sf_metrics_check_objective("trees", self->settings->metrics, objective, error);
}

static void destroy(void *task)
{
    trees *self = task;
    sf_record_destroy(self->scores);
    sf_model_selection_destroy(self->selection);
    sf_tree_fit_free(&self->fit);
    sf_gpu_close(self->gpu);
    sf_shards_destroy(self->shards);
    sf_folding_destroy(self->folding);
    sf_sketch_destroy(self->sketch);
    sf_target_free(&self->target);
    free(self->directions);
    free(self);
}

static bool is_finding_folds(const trees *self)
{
    return self->folding && !sf_folding_is_done(self->folding);
}

static bool is_selecting(const trees *self)
{
    return self->selection && !sf_model_selection_is_done(self->selection);
}

static sf_status tally_folds(trees *self, const sf_rows *rows, sf_error *error)
{
    if (sf_folding_folds(self->folding)->classes == 1)
        return sf_folding_fold(self->folding, rows, NULL, error);
    double classes[SF_MAX_TILE_ROWS];
    if (sf_target_encode(&self->target, rows, classes, error)) return error->status;
    return sf_folding_fold(self->folding, rows, classes, error);
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    trees *self = task;
    if (self->shards) {
        double targets[SF_MAX_TILE_ROWS];
        if (sf_target_encode(&self->target, rows, targets, error) == SF_OK)
            sf_shards_fold(self->shards, rows, targets);
        return error->status;
    }
    if (self->sketch) sf_target_survey(&self->target, rows);
    if (rows->section != SF_INPUT) return SF_OK;
    if (self->sketch) sf_sketch_fold(self->sketch, rows);
    return is_finding_folds(self) ? tally_folds(self, rows, error) : SF_OK;
}

static void merge(void *task)
{
    trees *self = task;
    if (is_finding_folds(self)) sf_folding_merge(self->folding);
    if (!self->sketch) return;
    sf_sketch_merge(self->sketch);
    sf_target_merge(&self->target);
}

/* Once the model has its bins and outputs. */
static void leave_survey(trees *self)
{
    sf_sketch_destroy(self->sketch);
    self->sketch = NULL;
    open_folding(self);
    if (sf_model_selection_is_needed(self->settings))
        self->selection = sf_model_selection_create(&self->fit.model, self->settings);
}

static void begin_load_if_ready(trees *self)
{
    if (is_finding_folds(self)) return;
    self->shards = sf_shards_create(self->context, &self->fit.model,
                                    self->folding ? sf_folding_folds(self->folding) : NULL);
}

static void finish_survey(trees *self)
{
    sf_boosted_model *model = &self->fit.model;
    model->parameter = sf_objective_parameter(model->objective, self->settings);
    model->alphas = sf_several_alphas(self->settings);
    model->outputs =
        sf_tree_outputs(model->objective, (size_t)self->target.classes->count, self->settings);
    model->base_margins = sf_alloc(model->outputs, sizeof(double));
    sf_sketch_cut(self->sketch, (size_t)self->settings->bins,
                  sf_level_statistics_count(model->objective, model->outputs), &model->binning);
    leave_survey(self);
}

/* Collective. The folds of a preset are dealt, so they fail only for want of rows. */
static sf_status advance_folding(const trees *self, sf_error *error)
{
    const size_t folds = self->settings->preset_folds;
    if (folds == 0) return sf_folding_advance(self->folding, error);
    if (sf_folding_advance(self->folding, &(sf_error){0}) == SF_OK) return SF_OK;
    return sf_fail(
        error, SF_INVALID,
        "[trees] preset holds some rows out to choose the settings, and so needs at least "
        "%zu rows with a target; remove it, or give the job more rows",
        folds);
}

/* Collective. */
static sf_status end_pass(trees *self, sf_error *error)
{
    if (self->sketch && sf_target_settle(&self->target, error)) return error->status;
    if (is_finding_folds(self) && advance_folding(self, error)) return error->status;
    if (self->sketch) finish_survey(self);
    begin_load_if_ready(self);
    return SF_OK;
}

/* The rows that the model is judged on. */
static sf_use judged_use(const trees *self)
{
    return self->context->has_validation ? SF_HELD_OUT : SF_TRAINING;
}

/* Collective. */
static void calibrate(const trees *self, const sf_metric_input *held_out)
{
    sf_calibration calibration = {0};
    sf_calibration_observe(&calibration, held_out);
    sf_calibration_finish(&calibration, self->context->team, self->scores);
}

/* Collective. */
static void finish_model(trees *self)
{
    sf_tree_fit *fit = &self->fit;
    const sf_use use = judged_use(self);
    sf_tree_fit_pause(fit);
    sf_gpu_close(self->gpu);
    self->gpu = NULL;
    const size_t rounds = sf_tree_fit_rounds(fit),
                 kept = sf_curve_kept(&fit->history[use], &fit->in_force);
    if (kept < rounds) {
        sf_forest_cut(&fit->model.forest, kept * fit->model.outputs);
        sf_shards_replay_use(self->shards, use, kept);
        sf_log("trees: keeping the first %zu of %zu rounds, which scored best", kept, rounds);
    }
    if (use == SF_TRAINING) sf_level_statistics_apply(self->shards, use);
    self->scores = sf_record_create();
    sf_record *group =
        sf_record_group(self->scores, use == SF_HELD_OUT ? "validation" : "training");
    if (use == SF_HELD_OUT) {
        /* Trees take missing features and unseen levels, and an unseen class is refused. */
        sf_record_put_integer(group, "rows_used", sf_shards_rows(self->shards, SF_HELD_OUT));
        sf_record_put_integer(group, "rows_dropped", 0);
    }
    const sf_metric_input judged = sf_shards_metric_input(self->shards, use);
    if (use == SF_HELD_OUT) calibrate(self, &judged);
    sf_metrics_score(self->settings->metrics, &judged, "", group);
    sf_shards_replay_use(self->shards, use, 0);
    sf_metrics_score(self->settings->metrics, &judged, "constant_", group);
}

/* Collective. */
static sf_status end_load(trees *self, sf_error *error)
{
    const sf_tree_settings *settings = self->settings;
    sf_shards_seal(self->shards);
    self->is_loaded = true;
    if (!sf_tree_fit_has_begun(&self->fit) && self->context->has_validation) {
        const sf_metric_input judged = sf_shards_metric_input(self->shards, SF_HELD_OUT);
        if (sf_metrics_check_validation("trees", settings->metrics, &judged, error))
            return error->status;
    }
    return sf_gpu_take(self->context->team, settings->device == SF_DEVICE_GPU, &self->gpu, error);
}

static sf_training_set training_set(const trees *self)
{
    return (sf_training_set){self->shards, self->directions, self->gpu, NULL};
}

/* With `auto` as it was given. */
static sf_tree_settings final_settings(const trees *self)
{
    return self->selection ? sf_model_selection_settings(self->selection) : *self->settings;
}

/* Collective. */
static sf_status start_final_fit(trees *self, sf_error *error)
{
    const sf_tree_settings given = final_settings(self);
    const bool has_begun = sf_tree_fit_has_begun(&self->fit);
    if (!has_begun) self->fit.in_force = given;
    if (sf_tree_fit_start(&self->fit, training_set(self), error)) return error->status;
    const sf_tree_settings suited =
        has_begun ? sf_defaults_choose(self->shards, &given) : self->fit.in_force;
    sf_defaults_log(&given, &suited, &self->fit.in_force);
    sf_binning_log_crowded(&self->fit.model.binning);
    return SF_OK;
}

static sf_status advance(void *task, sf_error *error)
{
    trees *self = task;
    sf_tree_fit *fit = &self->fit;
    if (!self->shards) return end_pass(self, error);
    if (!self->is_loaded)
        end_load(self, error);
    else if (is_selecting(self))
        sf_model_selection_advance(self->selection, training_set(self), error);
    else
        sf_tree_fit_advance(fit);
    if (error->status || is_selecting(self)) return error->status;

    if (!fit->booster && start_final_fit(self, error)) return error->status;
    if (sf_tree_fit_rounds(fit) >= sf_curve_horizon(&fit->history[SF_HELD_OUT], &fit->in_force))
        finish_model(self);
    return SF_OK;
}

static void write_model(const trees *self, sf_record *results)
{
    const sf_tree_fit *fit = &self->fit;
    const size_t best = self->context->has_validation ? fit->history[SF_HELD_OUT].best
                                                      : sf_max(sf_tree_fit_rounds(fit), 1) - 1;
    sf_boosted_model_save(&fit->model, results);
    sf_level_statistics_save_edition(&fit->model.binning, results);
    sf_target_save(&self->target, results);
    if (sf_tree_fit_has_begun(fit)) sf_defaults_save(&fit->in_force, results);
    sf_record_put_text(results, "metric", fit->model.objective->metric);
    sf_tree_fit_save_history(fit, self->context->has_validation, results);
    sf_record_put_integer(results, "best_round", (int64_t)best);
}

static void write(const void *task, sf_record *results)
{
    const trees *self = task;
    write_model(self, results);
    sf_record_put_members(results, self->scores);
    if (self->selection) sf_model_selection_write(self->selection, results);
}

/* The trials have a group of their own, beside the model's. */
static void conclude(sf_record *results)
{
    sf_record *search = sf_record_take(sf_record_group(results, "trees"), "search");
    if (search) sf_record_put_copy(results, "search", search);
    sf_record_destroy(search);
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    const trees *self = task;
    if (self->folding) sf_folding_save(self->folding, sf_record_group(state, "folding"));
    if (self->sketch) {
        sf_sketch_save(self->sketch, sf_record_group(state, "sketch"));
        sf_target_save_survey(&self->target, state);
        return;
    }
    write_model(self, state);
    if (!self->selection) return;
    sf_record_put_integer(state, "selection/rounds", self->settings->rounds);
    sf_model_selection_save(self->selection, sf_record_group(state, "selection"));
}

/* With more rounds the folds or the search might choose otherwise, so all trees are then grown
 * again. */
static sf_status restore_selection(trees *self, const sf_record *state, sf_error *error)
{
    const sf_record *saved = sf_record_find(state, "selection");
    if (saved && sf_record_integer(saved, "rounds", error) == self->settings->rounds)
        sf_model_selection_restore(self->selection, saved, error);
    else
        sf_log("trees: with more rounds to choose from, all trees are grown again");
    if (is_selecting(self)) sf_forest_cut(&self->fit.model.forest, 0);
    return error->status;
}

/* Rounds that early stopping took off a finished model are simply grown again. */
static sf_status restore_model(trees *self, const sf_record *state, sf_error *error)
{
    sf_tree_fit *fit = &self->fit;
    if (sf_boosted_model_resume(&fit->model, state, error)) return error->status;
    if (sf_target_restore(&self->target, state, error)) return error->status;
    if (fit->model.objective != self->target.objective) return sf_record_reject("objective", error);
    if (fit->model.outputs !=
        sf_tree_outputs(fit->model.objective, (size_t)self->target.classes->count, self->settings))
        return sf_record_reject("alpha", error);
    fit->model.alphas = sf_several_alphas(self->settings); /* which outlive the state */
    if (sf_level_statistics_restore_edition(&fit->model.binning, state, error))
        return error->status;
    leave_survey(self);
    if (self->selection && restore_selection(self, state, error)) return error->status;
    if (!sf_tree_fit_has_begun(fit)) {
        memset(fit->model.base_margins, 0, fit->model.outputs * sizeof(double));
        return SF_OK;
    }
    fit->in_force = final_settings(self);
    if (sf_defaults_restore(&fit->in_force, state, error)) return error->status;
    return sf_tree_fit_restore_history(fit, self->context->has_validation, state, error);
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    trees *self = task;
    const sf_record *state = saved->record, *sketch = sf_record_find(state, "sketch"),
                    *folding = sf_record_find(state, "folding");
    if (sketch) {
        sf_sketch_restore(self->sketch, sketch, error);
        sf_target_restore_survey(&self->target, state, error);
    } else {
        restore_model(self, state, error);
    }
    if (!error->status && self->folding && folding)
        sf_folding_restore(self->folding, folding, error);
    if (!error->status && !sketch) begin_load_if_ready(self);
    return error->status;
}

/* At the end, it describes the rounds that the model keeps. */
static sf_next next(const void *task)
{
    const trees *self = task;
    const sf_boosted_model *model = &self->fit.model;
    if (!self->shards) return (sf_next){.need = SF_NEEDS_PASS};
    if (!self->is_loaded) return (sf_next){.need = SF_NEEDS_LOAD, .outputs = model->outputs};

    sf_next step = {.need = self->scores ? SF_NEEDS_NOTHING : SF_NEEDS_STEP};
    const size_t done = sf_boosted_model_rounds(model), use = judged_use(self);
    if (done == 0)
        snprintf(step.detail, sizeof step.detail, "round 0");
    else
        snprintf(step.detail, sizeof step.detail, "round %zu, %s %s %.6g", done,
                 use ? "validation" : "training", model->objective->metric,
                 self->fit.history[use].scores[done - 1]);
    step.fraction =
        (double)model->forest.count / (double)model->outputs / (double)self->fit.in_force.rounds;
    if (self->selection) sf_model_selection_describe(self->selection, step.fraction, &step);
    return step;
}

const sf_stage_type sf_trees_stage = {
    .name = "trees",
    .section = &sf_trees_section,
    .needs = SF_LEVELS_GROUP ", rows",
    .is_model = true,
    .holds_rows = true,
    .check = sf_trees_check,
    .check_machine = sf_trees_check_machine,
    .explain = sf_trees_explain,
    .create = create,
    .destroy = destroy,
    .next = next,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
    .conclude = conclude,
    .memory = sf_trees_memory,
};
