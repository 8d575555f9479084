#include "job/executor/serve.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "job/budget.h"
#include "job/executor/safe_points.h"

/* The most tasks that the name of a pass lists. */
enum { MOST_NAMED = 16 };

/* `work` is done for `tasks`. That of a pass bears its number. */
static void enter_phase(const sf_execution *self, const char *work, bool of_pass, const char *tasks)
{
    char *name = of_pass ? sf_format("%s %zu: %s", work, self->passes, tasks)
                         : sf_format("%s: %s", work, tasks);
    sf_phases_enter(self->attempt->phases, name);
    free(name);
}

static bool sees_validation_files(const sf_live_task *live)
{
    return live->type->is_model || live->type->sees_validation_files;
}

/* An sf_fold. */
static sf_status fold_tasks(void *context, const sf_rows *rows, sf_error *error)
{
    const sf_execution *self = context;
    sf_sampling_fold(self->sampling, rows);
    for (const sf_live_task *each = self->live; each < self->live + self->live_count; each++) {
        if (!each->in_pass || (rows->section != SF_INPUT && !sees_validation_files(each))) continue;
        if (each->type->fold(each->instance, rows, error)) break;
    }
    return error->status;
}

/* Collective. */
static void flush_tasks(void *context)
{
    const sf_execution *self = context;
    for (const sf_live_task *each = self->live; each < self->live + self->live_count; each++)
        if (each->in_pass && each->next.flush) each->next.flush(each->instance);
}

/* An sf_safe_point. */
static sf_status end_slice(void *context, const sf_slice *slice, sf_error *error)
{
    sf_execution *self = context;
    snprintf(self->activity, sizeof self->activity, "%s", slice->activity);
    if (self->pass_need == SF_NEEDS_PASS) sf_pacer_note_gain(&self->attempt->pacer);
    if (slice->is_last) sf_pacer_expect_long_step(&self->attempt->pacer);
    /* A stop just after a load would waste it, so its end is no safe point. */
    if (slice->is_last && self->pass_need == SF_NEEDS_LOAD) return SF_OK;
    return sf_execution_safe_point(self, self->is_slow && slice->is_last, error);
}

/* Enrols the tasks that have the need, enters the pass's phase, and returns its label. */
static char *enrol_tasks(sf_execution *self, sf_need need)
{
    sf_strings names = {0};
    self->pass_need = need;
    self->is_slow = false;
    for (sf_live_task *each = self->live; each < self->live + self->live_count; each++) {
        each->in_pass = each->next.need == need;
        if (!each->in_pass) continue;
        sf_strings_add(&names, each->task->group);
        self->is_slow = self->is_slow || each->next.is_slow;
    }
    char *listed = sf_strings_join(&names, MOST_NAMED);
    char *label = sf_format("%s %s", need == SF_NEEDS_LOAD ? "loading for" : "reading for", listed);
    self->passes += need == SF_NEEDS_PASS;
    enter_phase(self, need == SF_NEEDS_LOAD ? "load" : "pass", need == SF_NEEDS_PASS, listed);
    free(listed);
    sf_strings_clear(&names);
    return label;
}

static bool is_for_model(const sf_execution *self)
{
    for (const sf_live_task *each = self->live; each < self->live + self->live_count; each++)
        if (each->in_pass && each->type->is_model) return true;
    return false;
}

static size_t most_slice_blocks(const sf_execution *self)
{
    size_t most = 0;
    for (const sf_live_task *each = self->live; each < self->live + self->live_count; each++)
        if (each->in_pass && each->next.slice_blocks > 0)
            most = most ? sf_min(most, each->next.slice_blocks) : each->next.slice_blocks;
    return most;
}

static bool all_take_entries(const sf_execution *self)
{
    for (const sf_live_task *each = self->live; each < self->live + self->live_count; each++)
        if (each->in_pass && !each->type->takes_entries) return false;
    return true;
}

static sf_section last_section(const sf_execution *self)
{
    for (const sf_live_task *each = self->live; each < self->live + self->live_count; each++)
        if (each->in_pass && sees_validation_files(each)) return SF_VALIDATION;
    return SF_INPUT;
}

/* Collective. Folds the blocks that are not yet done into the enrolled tasks. */
static sf_status fold_blocks(sf_execution *self, const char *label, sf_error *error)
{
    const sf_attempt *attempt = self->attempt;
    const sf_context *context = &attempt->context;
    const bool for_model = is_for_model(self);
    bool *wanted = sf_wanted_columns(context->table, self->reading, for_model);
    const sf_pass_plan plan = {
        .label = label,
        .reading = {.wanted = wanted,
                    .takes_entries = all_take_entries(self),
                    .levels = context->levels ? context->levels->dictionaries : NULL,
                    .learns = self->reading == SF_SCAN_READING,
                    .digests = self->reading == SF_LATER_READING ? NULL : attempt->ledger.fresh},
        .short_slices = self->is_slow,
        .most_slice_blocks = most_slice_blocks(self),
        .holdout = for_model ? &attempt->settings->holdout : NULL,
        .fold = fold_tasks,
        .flush = flush_tasks,
        .safe_point = end_slice,
        .context = self,
    };
    const sf_range all = {0, context->table->blocks[last_section(self)].end};
    sf_ranges blocks = sf_ranges_complement(&self->done, all);
    self->pass = sf_pass_create(self->team, context->table, context->kernels, plan, &blocks,
                                all.end - sf_ranges_size(&blocks));
    sf_sampling_begin_pass(self->sampling,
                           for_model && !plan.reading.learns && !plan.reading.takes_entries,
                           self->done.count > 0);
    if (sf_pass_run(self->pass, error) == SF_OK) sf_execution_merge(self);
    if (!error->status) sf_sampling_end_pass(self->sampling);
    sf_pass_destroy(self->pass);
    self->pass = NULL;
    sf_ranges_clear(&blocks);
    free(wanted);
    return error->status;
}

/* Collective. Advances the tasks that have had their pass. */
static sf_status solve_tasks(sf_execution *self, sf_error *error)
{
    for (sf_live_task *each = self->live; each < self->live + self->live_count; each++) {
        each->is_spent =
            self->sums_only && self->reading == SF_FIRST_READING && !each->type->sums_take_passes;
        if (!each->in_pass || each->is_spent) continue;
        const char *name = each->task->group;
        if (self->pass_need == SF_NEEDS_PASS) enter_phase(self, "solve", true, name);
        if (each->next.is_slow) {
            sf_log("solving for %s", name);
            snprintf(self->activity, sizeof self->activity, "solved for %s", name);
        }
        if (sf_live_task_advance(each, error)) break;
    }
    return error->status;
}

/* Collective. */
static sf_status run_pass(sf_execution *self, sf_need need, sf_error *error)
{
    char *label = enrol_tasks(self, need);
    sf_log("%s", label);
    for (const sf_live_task *each = self->live; each < self->live + self->live_count; each++)
        if (each->in_pass && each->next.prepare && self->done.count == 0)
            each->next.prepare(each->instance);
    fold_blocks(self, label, error);
    free(label);
    if (!error->status) solve_tasks(self, error);
    sf_ranges_clear(&self->done);
    if (self->reading != SF_LATER_READING) self->reading++;
    if (need == SF_NEEDS_PASS) sf_pacer_note_gain(&self->attempt->pacer);
    return error->status;
}

/* Collective. */
static sf_status run_steps(sf_execution *self, sf_live_task *live, sf_error *error)
{
    const char *name = live->task->group;
    const sf_next *next = &live->next;
    enter_phase(self, "rounds", false, name);
    sf_progress progress = sf_progress_start(name, next->fraction);
    while (sf_live_task_advance(live, error) == SF_OK) {
        sf_pacer_note_gain(&self->attempt->pacer);
        if (next->need != SF_NEEDS_STEP) {
            sf_log("%s: %s", name, next->detail);
            break;
        }
        sf_progress_update(&progress, next->fraction, next->detail);
        snprintf(self->activity, sizeof self->activity, "%s: %d%%; %s", name,
                 (int)(100 * next->fraction), next->detail);
        if (sf_execution_safe_point(self, false, error)) break;
    }
    return error->status;
}

/* Passes come first, so that they are shared and done before memory fills with a load. */
static sf_live_task *first_to_serve(const sf_execution *self)
{
    sf_live_task *first = self->live;
    for (sf_live_task *each = self->live; each < self->live + self->live_count; each++)
        if (each->next.need < first->next.need) first = each;
    assert(self->live_count > 0 && first->next.need != SF_NEEDS_NOTHING);
    return first;
}

sf_status sf_execution_serve(sf_execution *self, sf_error *error)
{
    sf_attempt *attempt = self->attempt;
    sf_live_task *first = first_to_serve(self);
    const sf_need need = first->next.need;
    /* The passes before a load are saved now: a checkpoint that is due would else wait for it. So
     * is a slow solve, which an abandoned step must not take with it. */
    if (self->is_slow || (need == SF_NEEDS_LOAD && attempt->pacer.unsaved))
        sf_execution_safe_point(self, self->is_slow, error);
    if (error->status) return error->status;
    self->is_slow = false;

    if (need == SF_NEEDS_LOAD) {
        attempt->context.outputs = first->next.outputs;
        if (sf_budget_check(&attempt->context, self->plan, error)) return error->status;
    }
    if (need == SF_NEEDS_STEP)
        run_steps(self, first, error);
    else
        run_pass(self, need, error);
    if (!error->status) sf_phases_enter(attempt->phases, SF_OTHER_PHASE);
    return error->status;
}
