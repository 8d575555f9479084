/* The phases that choose among the solutions, and measure the one that is chosen. */
#include "linear/glm/task.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/glm/steps/newton.h"
#include "model/linear/likelihood.h"

/* The Gram matrices of folds have given their scores. */
static bool needs_choice(const sf_glm_task *self)
{
    return self->path.count > 1 && !(self->glm.folds && sf_glm_grams_phase.is_needed(self));
}

static void fold_choice(void *task, const sf_glm_batch *batch, sf_workspace *space)
{
    sf_glm_task *self = task;
    sf_distribution distribution = self->glm.distribution;
    if (distribution.family == SF_NEGATIVE_BINOMIAL) distribution.parameter = *self->constant_alpha;
    sf_choice_fold(&self->choice, distribution, batch, space);
}

static void merge_choice(sf_glm_task *self)
{
    sf_summary_merge(&self->choice.sums.summary, self->glm.context->team);
    sf_summary_merge(&self->feed.coverage, self->glm.context->team);
}

static sf_status choose(sf_glm_task *self, bool *repeats, sf_error *error)
{
    *repeats = false;
    if (!self->glm.folds && sf_feed_account(&self->feed, NULL, error)) return error->status;
    if (isfinite(sf_choice_score(&self->choice, sf_glm_task_chosen(self)).mean)) return SF_OK;
    return sf_fail(
        error, SF_INVALID,
        "no penalty can be chosen for the linear model, as each predicts a mean that the "
        "family does not have for some scored row; choose another link, or look for "
        "stray values");
}

const sf_glm_phase_type sf_glm_choose_phase = {
    .is_needed = needs_choice,
    .fold_batch = fold_choice,
    .merge = merge_choice,
    .advance = choose,
};

static bool always(const sf_glm_task *self)
{
    (void)self;
    return true;
}

static sf_status open_assessment(sf_glm_task *self, sf_error *error)
{
    (void)error;
    self->assessment = sf_assessment_create(&self->path, sf_glm_task_chosen(self), self->constant);
    return SF_OK;
}

static sf_status restore_assessment(sf_glm_task *self, const sf_record *state, sf_error *error)
{
    if (self->assessment.sketch)
        sf_score_sketch_restore(self->assessment.sketch, sf_record_find(state, "sketch"), error);
    return sf_summary_restore(&self->assessment.sums.summary, state, "assessment", error);
}

static void save_assessment(const sf_glm_task *self, sf_record *state)
{
    if (self->assessment.sketch)
        sf_score_sketch_save(self->assessment.sketch, sf_record_group(state, "sketch"));
    sf_summary_save(&self->assessment.sums.summary, state, "assessment");
}

static void fold_assessment(void *task, const sf_glm_batch *batch, sf_workspace *space)
{
    sf_assessment_fold(&((sf_glm_task *)task)->assessment, batch, space);
}

static void merge_assessment(sf_glm_task *self)
{
    if (self->assessment.sketch)
        sf_score_sketch_merge(self->assessment.sketch, self->glm.context->team);
    sf_summary_merge(&self->assessment.sums.summary, self->glm.context->team);
    sf_summary_merge(&self->feed.coverage, self->glm.context->team);
}

static void write_model(sf_glm_task *self)
{
    const bool is_plain = !sf_linear_is_penalised(self->glm.settings);
    sf_precision precision = {.variances = sf_alloc(self->glm.parameters, sizeof(double))};
    if (is_plain) sf_iteration_invert(self->fits.items[SF_WHOLE_FIT], &precision);
    const sf_glm_outcome outcome = {&self->assessment, self->path.count > 1 ? &self->choice : NULL,
                                    is_plain ? &precision : NULL, sf_frame_rows(&self->frame).used};
    *self->likelihood = sf_glm_write_results(outcome, self->results);
    free(precision.variances);
}

static sf_status assess(sf_glm_task *self, bool *repeats, sf_error *error)
{
    *repeats = false;
    const sf_glm *glm = &self->glm;
    const sf_training_sums sums = sf_assessment_training(&self->assessment);
    if (!isfinite(sums.deviance)) return sf_refuse_divergence(glm->distribution, true, error);
    if (glm->context->has_validation &&
        sf_feed_account(&self->feed, sf_record_group(self->results, "validation"), error))
        return error->status;
    write_model(self);
    sf_assessment_score(&self->assessment, self->results);

    double saturated = sf_likelihood_needs_scale(glm->distribution.family) ? NAN : sums.saturated;
    if (glm->distribution.family == SF_GAUSSIAN)
        saturated -= (double)sf_frame_rows(&self->frame).used * log(self->likelihood->scale) / 2;
    sf_glm_write_likelihood(*self->likelihood, saturated, self->results);
    return SF_OK;
}

const sf_glm_phase_type sf_glm_assess_phase = {
    .is_needed = always,
    .open = open_assessment,
    .restore = restore_assessment,
    .save = save_assessment,
    .fold_batch = fold_assessment,
    .merge = merge_assessment,
    .advance = assess,
};

static bool needs_saturating(const sf_glm_task *self)
{
    return sf_likelihood_needs_scale(self->glm.distribution.family) && self->likelihood->scale > 0;
}

static sf_status open_saturated(sf_glm_task *self, sf_error *error)
{
    (void)error;
    self->saturated = sf_block_sums_create(1, 0, self->glm.context->team->threads);
    return SF_OK;
}

static sf_status restore_saturated(sf_glm_task *self, const sf_record *state, sf_error *error)
{
    const sf_record *results = sf_record_get(state, "results", SF_GROUP, SF_ANY_COUNT, error);
    if (results) sf_record_put_members(self->results, results);
    return sf_summary_restore(&self->saturated.summary, state, "saturated", error);
}

static void save_saturated(const sf_glm_task *self, sf_record *state)
{
    sf_record_put_members(sf_record_group(state, "results"), self->results);
    sf_summary_save(&self->saturated.summary, state, "saturated");
}

static void fold_saturated(void *task, const sf_glm_batch *batch, sf_workspace *space)
{
    sf_glm_task *self = task;
    *self->saturated.open[space->thread] +=
        sf_saturated_likelihood(self->glm.distribution, self->likelihood->scale, batch->targets,
                                batch->weights, batch->tile.rows);
    if (batch->closes_block) sf_block_sums_close(&self->saturated, space->thread);
}

static void merge_saturated(sf_glm_task *self)
{
    sf_summary_merge(&self->saturated.summary, self->glm.context->team);
}

static sf_status saturate(sf_glm_task *self, bool *repeats, sf_error *error)
{
    (void)error;
    *repeats = false;
    sf_glm_write_likelihood(*self->likelihood, sf_block_sum(&self->saturated, 0), self->results);
    return SF_OK;
}

const sf_glm_phase_type sf_glm_saturate_phase = {
    .is_needed = needs_saturating,
    .open = open_saturated,
    .restore = restore_saturated,
    .save = save_saturated,
    .fold_batch = fold_saturated,
    .merge = merge_saturated,
    .advance = saturate,
};
