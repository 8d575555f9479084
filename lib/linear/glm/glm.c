/* Takes the task through its phases, with passes over the table or over the rows in memory. */
#include "linear/glm/glm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/algebra/blas.h"
#include "linear/glm/resources.h"
#include "linear/glm/task.h"

static const sf_glm_phase_type *const phases[SF_GLM_DONE] = {
    [SF_GLM_PREPARE] = &sf_glm_prepare_phase,   [SF_GLM_CLASSES] = &sf_glm_classes_phase,
    [SF_GLM_FOLDS] = &sf_glm_folds_phase,       [SF_GLM_GRAMS] = &sf_glm_grams_phase,
    [SF_GLM_MOMENTS] = &sf_glm_moments_phase,   [SF_GLM_CONSTANT] = &sf_glm_constant_phase,
    [SF_GLM_PATH] = &sf_glm_path_phase,         [SF_GLM_CHOOSE] = &sf_glm_choose_phase,
    [SF_GLM_NULL] = &sf_glm_null_phase,         [SF_GLM_ASSESS] = &sf_glm_assess_phase,
    [SF_GLM_SATURATE] = &sf_glm_saturate_phase, [SF_GLM_ERRORS] = &sf_glm_errors_phase};

static sf_status check(const sf_context *context, const void *settings, sf_error *error)
{
    if (sf_linear_check_target(settings, context, error)) return error->status;
    if (context->adds_to_results || context->rows_are_gone)
        return sf_linear_refuse_merging("a linear model of classes", error);
    return sf_folding_check(context->table, error);
}

static bool is_wide(const sf_glm_task *self)
{
    const sf_glm *glm = &self->glm;
    return self->phase == SF_GLM_PATH &&
           !sf_linear_needs_descent(glm->settings, glm->distribution) &&
           sf_gram_is_wide(sf_gram_dense_count(&glm->terms->design));
}

static void flush(void *task)
{
    const sf_glm_task *self = task;
    sf_blas_share(self->glm.context->team, true);
    sf_fits_flush(&self->fits);
    sf_blas_share(self->glm.context->team, false);
}

static sf_feed_plan plan_of(const sf_glm_task *self)
{
    if (self->is_reloading) return (sf_feed_plan){.takes_training = true};
    const bool scores =
        (self->phase == SF_GLM_CHOOSE && !self->glm.folds) || self->phase == SF_GLM_ASSESS;
    const bool holds_out = scores && self->glm.context->has_validation;
    return (sf_feed_plan){.takes_training = !holds_out || self->phase == SF_GLM_ASSESS,
                          .takes_held_out = holds_out,
                          .is_first = self->phase == SF_GLM_GRAMS || self->phase == SF_GLM_MOMENTS,
                          .fold = phases[self->phase]->fold_batch,
                          .flush = is_wide(self) ? flush : NULL,
                          .context = (void *)self};
}

static bool runs_in_memory(const sf_glm_task *self)
{
    return self->phase < SF_GLM_DONE && phases[self->phase]->fold_batch &&
           self->feed.is_in_memory && !plan_of(self).takes_held_out;
}

/* Rows are kept only while many passes may still come. */
static void prepare_pass(sf_glm_task *self)
{
    if (self->phase >= SF_GLM_MOMENTS && self->phase <= SF_GLM_PATH)
        sf_feed_start_keeping(&self->feed);
}

/* Begins the first phase that is needed, from `phase` on. */
static sf_status enter_phase(sf_glm_task *self, sf_glm_phase phase, sf_error *error)
{
    while (phase < SF_GLM_DONE && !phases[phase]->is_needed(self)) phase++;
    self->phase = phase;
    if (phase == SF_GLM_DONE) return SF_OK;
    if (phases[phase]->open && phases[phase]->open(self, error)) return error->status;
    return phases[phase]->begin ? phases[phase]->begin(self, error) : SF_OK;
}

/* Leaves it before its first phase. */
static sf_status set_up(sf_glm_task *self, const sf_context *context,
                        const sf_linear_settings *settings, sf_error *error)
{
    *self = (sf_glm_task){.data = sf_record_create(), .results = sf_record_create()};
    if (check(context, settings, error) || sf_linear_check_grid(settings, context, error) ||
        sf_frame_create(context, settings, &self->frame, error))
        return error->status;
    self->glm = sf_glm_create(&self->frame);
    sf_blas_share(context->team, false);
    return SF_OK;
}

static void tear_down(sf_glm_task *self)
{
    sf_scores_destroy(self->scores);
    sf_block_sums_free(&self->saturated);
    sf_assessment_free(&self->assessment);
    sf_fits_free(&self->fits);
    sf_iteration_destroy(self->constant_fit);
    sf_part_moments_free(&self->moments);
    sf_gram_path_destroy(self->grams);
    sf_choice_free(&self->choice);
    sf_glm_path_free(&self->path);
    sf_feed_free(&self->feed);
    sf_folding_destroy(self->folding);
    sf_target_free(&self->target);
    sf_glm_free(&self->glm);
    sf_frame_free(&self->frame);
    sf_record_destroy(self->data);
    sf_record_destroy(self->results);
}

static sf_status create(const sf_context *context, const void *settings, void **task,
                        sf_error *error)
{
    sf_glm_task *self = *task = sf_alloc(1, sizeof *self);
    if (set_up(self, context, settings, error) || enter_phase(self, SF_GLM_PREPARE, error))
        return error->status;
    prepare_pass(self);
    return SF_OK;
}

static void destroy(void *task)
{
    tear_down(task);
    free(task);
}

static sf_next next_need(const void *task)
{
    const sf_glm_task *self = task;
    sf_next next = {.need = SF_NEEDS_NOTHING, .fraction = self->phase > SF_GLM_PATH};
    snprintf(next.detail, sizeof next.detail, "%" PRId64 " passes over the rows", self->passes);
    if (self->phase == SF_GLM_DONE) return next;
    if (self->phase == SF_GLM_PATH) next.fraction = sf_fits_progress(&self->fits);
    const bool keeps_ranks = self->phase == SF_GLM_ASSESS && self->assessment.rankings;
    next.need = runs_in_memory(self)                 ? SF_NEEDS_STEP
                : keeps_ranks && !self->is_reloading ? SF_NEEDS_LOAD
                                                     : SF_NEEDS_PASS;
    next.is_slow = is_wide(self) && next.need == SF_NEEDS_PASS;
    next.flush = plan_of(self).flush;
    next.outputs = self->glm.context->outputs;
    return next;
}

static sf_status fold(void *task, const sf_rows *rows, sf_error *error)
{
    sf_glm_task *self = task;
    if (phases[self->phase]->fold_tile) return phases[self->phase]->fold_tile(self, rows, error);
    const sf_feed_plan plan = plan_of(self);
    return sf_feed_read(&self->feed, &plan, rows, error);
}

static void merge(void *task)
{
    sf_glm_task *self = task;
    phases[self->phase]->merge(self);
}

static sf_status end_pass(sf_glm_task *self, sf_error *error)
{
    bool repeats = false;
    self->passes++;
    sf_blas_share(self->glm.context->team, is_wide(self));
    phases[self->phase]->advance(self, &repeats, error);
    sf_blas_share(self->glm.context->team, false);
    return error->status || repeats ? error->status : enter_phase(self, self->phase + 1, error);
}

static sf_status advance(void *task, sf_error *error)
{
    sf_glm_task *self = task;
    if (runs_in_memory(self)) {
        const sf_feed_plan plan = plan_of(self);
        sf_feed_replay(&self->feed, &plan);
        merge(self);
    }
    sf_feed_end_pass(&self->feed);
    if (!self->is_reloading && end_pass(self, error)) return error->status;
    self->is_reloading = false;
    prepare_pass(self);
    return SF_OK;
}

/* A checkpoint may lie inside a pass of other tasks, in which this one had no part as its rows were
 * in memory. The resumed job carries on with that pass, so this task must take no sums from it. */
static void save(const void *task, sf_state_kind kind, sf_record *state)
{
    const sf_glm_task *self = task;
    if (kind == SF_KEPT_SUMS) return;
    sf_record_put_integer(state, "phase", self->phase);
    sf_record_put_integer(state, "passes", self->passes);
    sf_record_put_integer(state, "is_reloading", self->is_reloading || runs_in_memory(self));
    sf_frame_save(&self->frame, kind, state);
    for (sf_glm_phase phase = 0; phase <= self->phase && phase < SF_GLM_DONE; phase++)
        if (phases[phase]->save && phases[phase]->is_needed(self)) phases[phase]->save(self, state);
}

static sf_status restore_phases(sf_glm_task *self, const sf_record *state, sf_error *error)
{
    for (sf_glm_phase phase = 0; !error->status && phase <= self->phase; phase++) {
        const sf_glm_phase_type *type = phases[phase];
        if (!type->is_needed(self)) {
            if (phase == self->phase) sf_record_reject("phase", error);
            continue;
        }
        if (type->open && type->open(self, error)) break;
        if (type->restore) type->restore(self, state, error);
    }
    return error->status;
}

static sf_status restore(void *task, const sf_saved_state *saved, sf_error *error)
{
    sf_glm_task *self = task;
    const sf_context *context = self->glm.context;
    const sf_linear_settings *settings = self->glm.settings;
    tear_down(self);
    if (set_up(self, context, settings, error)) return error->status;

    const sf_record *state = saved->record;
    const int64_t reached = sf_record_integer(state, "phase", error);
    if (reached < 0 || reached >= SF_GLM_DONE) return sf_record_reject("phase", error);
    self->phase = (sf_glm_phase)reached;
    self->passes = sf_record_integer(state, "passes", error) & INT32_MAX;
    self->is_reloading =
        sf_record_integer(state, "is_reloading", error) && reached > SF_GLM_MOMENTS;
    free(sf_frame_absorb(&self->frame, saved, &(size_t){0}, error));
    if (error->status || sf_frame_restore(&self->frame, state, reached > SF_GLM_PREPARE, error) ||
        restore_phases(self, state, error))
        return error->status;
    prepare_pass(self);
    return SF_OK;
}

static void write(const void *task, sf_record *results)
{
    const sf_glm_task *self = task;
    sf_record_put_members(results, self->results);
    sf_frame_write(&self->frame, results);
}

const sf_stage_type sf_glm_stage = {
    .name = "linear",
    .section = &sf_linear_section,
    .needs = SF_LEVELS_GROUP ", rows",
    .is_model = true,
    .check = check,
    .explain = sf_glm_explain,
    .create = create,
    .destroy = destroy,
    .next = next_need,
    .fold = fold,
    .merge = merge,
    .advance = advance,
    .save = save,
    .restore = restore,
    .write = write,
    .memory = sf_glm_memory,
};
