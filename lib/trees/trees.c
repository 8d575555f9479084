/* The phases of the trees stage: a pass to choose the bins, a load, and then a step for each round,
 * or for each part of a long one. */
#include "trees/trees.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/memory.h"
#include "model/metrics.h"
#include "model/target.h"
#include "trees/bins/sketch.h"
#include "trees/grow/base_margins.h"
#include "trees/grow/booster.h"
#include "trees/grow/defaults.h"
#include "trees/grow/monotone.h"
#include "trees/resources.h"

static const char *const history_names[SF_USE_COUNT] = {"train", "validation"};

/* The sketch exists in the first phase, the shards from the second, the booster in the third, and
 * the scores at the end. */
typedef struct {
    const sf_context *context;
    const sf_tree_settings *settings;
    sf_tree_settings in_force; /* a shallow copy, with its defaults chosen before the first tree */
    double *directions;        /* [features] */
    sf_boosted_model model;
    sf_target target;
    sf_sketch *sketch;
    sf_shards *shards;
    sf_gpu *gpu; /* with the booster, if it has one */
    sf_booster *booster;
    sf_record *scores;

    double *history[SF_USE_COUNT]; /* [rounds] */
    size_t rounds, best_round;     /* the model may keep fewer than were grown */
} trees;

static sf_status check(const sf_context *context, const void *own_settings, sf_error *error)
{
    const sf_tree_settings *settings = own_settings;
    const sf_schema *schema = &context->table->schema;
    if (schema->feature_count == 0)
        return sf_fail(error, SF_INVALID, "trees need at least one feature; see [input] features");
    if (schema->term_column_count > 0)
        return sf_fail(error, SF_INVALID,
                       "[linear] terms use '%s', which is no feature, and the trees would take it "
                       "for one; add it to [input] features, or fit the trees in another job",
                       schema->columns[schema->feature_count - 1].name);
    if (schema->target_count > 1)
        return sf_fail(
            error, SF_INVALID,
            "trees take one target, and [input] target names %zu; only linear takes several",
            schema->target_count);
    if (settings->early_stopping > 0 && !context->has_validation)
        return sf_fail(error, SF_INVALID,
                       "[trees] early_stopping needs rows to score on; add [validation]");
    if (settings->max_depth == 0 && settings->max_leaves == 0)
        return sf_fail(error, SF_INVALID,
                       "[trees] max_depth is 0, for no limit, which needs max_leaves");
    double *directions = sf_alloc(schema->feature_count, sizeof *directions);
    sf_monotone_directions(&settings->monotone, schema, directions, error);
    free(directions);
    return error->status;
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    trees *self = *task = sf_alloc(1, sizeof *self);
    const sf_schema *schema = &context->table->schema;
    *self = (trees){.context = context,
                    .settings = settings,
                    .in_force = *(const sf_tree_settings *)settings,
                    .directions = sf_alloc(schema->feature_count, sizeof(double))};
    self->model.binning = sf_binning_create(context->levels, (size_t)self->settings->bins);
    self->sketch = sf_sketch_create(context);
    for (size_t use = 0; use < SF_USE_COUNT; use++)
        self->history[use] = sf_alloc((size_t)self->settings->rounds, sizeof(double));
    if (sf_monotone_directions(&self->settings->monotone, schema, self->directions, error))
        return error->status;
    if (sf_target_create(context, self->settings->objective, &self->target, error))
        return error->status;
    const sf_objective *objective = self->model.objective = self->target.objective;
    if (schema->offset != SF_NOT_FOUND) self->model.offset = schema->columns[schema->offset].name;
    if (self->model.offset && objective->target == SF_CLASSES)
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
    sf_booster_destroy(self->booster);
    sf_gpu_close(self->gpu);
    sf_shards_destroy(self->shards);
    sf_sketch_destroy(self->sketch);
    sf_target_free(&self->target);
    sf_boosted_model_free(&self->model);
    for (size_t use = 0; use < SF_USE_COUNT; use++) free(self->history[use]);
    free(self->directions);
    free(self);
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    trees *self = task;
    if (self->sketch) {
        if (rows->section == SF_INPUT) sf_sketch_fold(self->sketch, rows);
        sf_target_survey(&self->target, rows);
        return SF_OK;
    }
    double targets[SF_MAX_TILE_ROWS];
    if (sf_target_encode(&self->target, rows, targets, error) == SF_OK)
        sf_shards_fold(self->shards, rows, targets);
    return error->status;
}

static void merge(void *task)
{
    trees *self = task;
    if (!self->sketch) return;
    sf_sketch_merge(self->sketch);
    sf_target_merge(&self->target);
}

static void begin_load(trees *self)
{
    sf_sketch_destroy(self->sketch);
    self->sketch = NULL;
    self->shards = sf_shards_create(self->context, &self->model);
}

static void finish_survey(trees *self)
{
    sf_boosted_model *model = &self->model;
    sf_sketch_cut(self->sketch, (size_t)self->settings->bins, &model->binning);
    model->parameter = sf_objective_parameter(model->objective, self->settings);
    model->outputs = sf_objective_outputs(model->objective, (size_t)self->target.classes->count);
    model->base_margins = sf_alloc(model->outputs, sizeof(double));
    begin_load(self);
}

/* The rows that the model is judged on. */
static sf_use judged_use(const trees *self)
{
    return self->context->has_validation ? SF_HELD_OUT : SF_TRAINING;
}

static sf_metric_input judged_rows(const trees *self)
{
    return (sf_metric_input){&self->shards->observations[judged_use(self)],
                             sf_boosted_model_response(&self->model), self->context->kernels};
}

static void count_round(trees *self)
{
    const double *scores = self->history[SF_HELD_OUT];
    if (!self->context->has_validation || scores[self->rounds] < scores[self->best_round])
        self->best_round = self->rounds;
    self->rounds++;
}

static bool has_stopped_early(const trees *self)
{
    return self->settings->early_stopping > 0 &&
           self->rounds > self->best_round + (size_t)self->settings->early_stopping;
}

/* Collective. */
static void finish_model(trees *self)
{
    sf_booster_destroy(self->booster);
    sf_gpu_close(self->gpu);
    self->booster = NULL;
    self->gpu = NULL;
    if (self->settings->early_stopping > 0 && self->best_round + 1 < self->rounds) {
        sf_forest_cut(&self->model.forest, (self->best_round + 1) * self->model.outputs);
        sf_shards_replay_use(self->shards, judged_use(self), self->best_round + 1);
        sf_log("trees: keeping the first %zu of %zu rounds, which scored best",
               self->best_round + 1, self->rounds);
    }
    self->scores = sf_record_create();
    sf_record *group =
        sf_record_group(self->scores, self->context->has_validation ? "validation" : "training");
    if (self->context->has_validation) {
        /* Trees take missing features and unseen levels, and an unseen class is refused. */
        sf_record_put_integer(group, "rows_used", sf_shards_rows(self->shards, SF_HELD_OUT));
        sf_record_put_integer(group, "rows_dropped", 0);
    }
    const sf_metric_input judged = judged_rows(self);
    sf_metrics_score(self->settings->metrics, &judged, "", group);
    sf_shards_replay_use(self->shards, judged_use(self), 0);
    sf_metrics_score(self->settings->metrics, &judged, "constant_", group);
}

static bool has_begun(const trees *self)
{
    return self->model.forest.count > 0;
}

/* Collective. After the load. */
static sf_status begin_boosting(trees *self, sf_error *error)
{
    const sf_tree_settings *settings = self->settings;
    sf_shards_seal(self->shards);
    if (!has_begun(self)) {
        const sf_metric_input judged = judged_rows(self);
        if (self->context->has_validation)
            sf_metrics_check_validation("trees", settings->metrics, &judged, error);
        if (error->status) return error->status;
        sf_base_margins_fit(self->shards, &self->model);
    }
    const sf_tree_settings suited = sf_defaults_choose(self->shards, settings);
    if (!has_begun(self)) self->in_force = suited;
    sf_defaults_log(settings, &suited, &self->in_force);
    sf_binning_log_pools(&self->model.binning);
    if (sf_gpu_take(self->context->team, settings->device == SF_DEVICE_GPU, &self->gpu, error))
        return error->status;
    self->booster = sf_booster_create(self->shards, &self->model, &self->in_force, self->directions,
                                      self->gpu, error);
    return error->status;
}

/* Collective. */
static void boost(trees *self)
{
    double scores[SF_USE_COUNT];
    if (!sf_booster_advance(self->booster, scores)) return;
    for (size_t use = 0; use < SF_USE_COUNT; use++) self->history[use][self->rounds] = scores[use];
    count_round(self);
}

static sf_status advance(void *task, sf_error *error)
{
    trees *self = task;
    if (self->sketch) {
        if (sf_target_settle(&self->target, error) == SF_OK) finish_survey(self);
        return error->status;
    }
    if (self->booster)
        boost(self);
    else if (begin_boosting(self, error))
        return error->status;
    if (self->rounds == (size_t)self->settings->rounds || has_stopped_early(self))
        finish_model(self);
    return SF_OK;
}

static void write(const void *task, sf_record *results)
{
    const trees *self = task;
    sf_boosted_model_save(&self->model, results);
    sf_target_save(&self->target, results);
    if (has_begun(self)) sf_defaults_save(&self->in_force, results);
    sf_record_put_text(results, "metric", self->model.objective->metric);
    for (size_t use = 0; use <= judged_use(self); use++)
        sf_record_put_doubles(sf_record_group(results, "history"), history_names[use],
                              self->history[use], self->rounds);
    sf_record_put_integer(results, "best_round", (int64_t)self->best_round);
    if (self->scores) sf_record_put_members(results, self->scores);
}

static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    (void)kind;
    const trees *self = task;
    if (self->sketch) {
        sf_sketch_save(self->sketch, sf_record_group(state, "sketch"));
        sf_target_save_survey(&self->target, state);
    } else {
        write(task, state);
    }
}

/* Rounds that early stopping took off a finished model are simply grown again. */
static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    const sf_record *state = saved->record;
    trees *self = task;
    const sf_record *sketch = sf_record_find(state, "sketch");
    if (sketch) {
        sf_sketch_restore(self->sketch, sketch, error);
        return sf_target_restore_survey(&self->target, state, error);
    }
    if (sf_boosted_model_resume(&self->model, state, error)) return error->status;
    if (sf_target_restore(&self->target, state, error)) return error->status;
    const size_t rounds = sf_boosted_model_rounds(&self->model);
    if (self->model.forest.count > (size_t)self->settings->rounds * self->model.outputs ||
        self->model.objective != self->target.objective)
        return sf_record_reject("nodes/tree_starts", error);
    if (has_begun(self) && sf_defaults_restore(&self->in_force, state, error)) return error->status;
    for (size_t use = 0; use <= judged_use(self); use++) {
        const sf_record *scores = sf_record_get(
            sf_record_find(state, "history"), history_names[use], SF_DOUBLES, SF_ANY_COUNT, error);
        if (!scores || scores->count < rounds) return sf_record_reject("history", error);
        memcpy(self->history[use], scores->doubles, rounds * sizeof(double));
    }
    while (self->rounds < rounds) count_round(self);
    if (!has_begun(self)) memset(self->model.base_margins, 0, self->model.outputs * sizeof(double));
    begin_load(self);
    return SF_OK;
}

/* At the end, it describes the rounds that the model keeps. */
static sf_next next(const void *task)
{
    const trees *self = task;
    if (self->sketch) return (sf_next){.need = SF_NEEDS_PASS};
    if (!self->booster && !self->scores)
        return (sf_next){.need = SF_NEEDS_LOAD, .outputs = self->model.outputs};

    sf_next step = {.need = self->scores ? SF_NEEDS_NOTHING : SF_NEEDS_STEP};
    const size_t done = sf_boosted_model_rounds(&self->model), use = judged_use(self);
    snprintf(step.detail, sizeof step.detail, "round %zu, %s %s %.6g", done,
             use ? "validation" : "training", self->model.objective->metric,
             done ? self->history[use][done - 1] : NAN);
    step.fraction = (double)self->model.forest.count / (double)self->model.outputs /
                    (double)self->settings->rounds;
    return step;
}

const sf_stage_type sf_trees_stage = {
    .name = "trees",
    .section = &sf_trees_section,
    .needs = SF_LEVELS_GROUP ", rows",
    .is_model = true,
    .holds_rows = true,
    .check = check,
    .check_machine = sf_trees_check_machine,
    .create = create,
    .destroy = destroy,
    .next = next,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
    .memory = sf_trees_memory,
};
