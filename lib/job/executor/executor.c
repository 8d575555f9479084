#include "job/executor/executor.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "job/budget.h"
#include "runtime/signals.h"
#include "stats/stats.h"
#include "store/checkpoints.h"
#include "store/checksum.h"

enum { MOST_STAGES = 16 };

typedef struct {
    const sf_stage_type *type;
    void *stage;
    bool in_pass;
    bool is_spent; /* it has its sums, and nothing more is wanted */
} running_stage;

typedef struct {
    sf_attempt *attempt;
    const sf_team *team;
    running_stage stages[MOST_STAGES];
    size_t count;

    size_t passes; /* begun by this attempt, loads apart */
    sf_pass *pass; /* while one is under way */
    sf_need pass_need;
    bool is_slow;
    sf_reading reading;
    sf_ranges done; /* of a pass that checkpoints can hold */

    char activity[128];
    bool has_slow_solve; /* that no safe point has followed yet */
} driver;

/* `work` is done for `stages`. That of a pass bears its number. */
static void enter_phase(const driver *self, const char *work, bool of_pass, const char *stages)
{
    char *name = of_pass ? sf_format("%s %zu: %s", work, self->passes, stages)
                         : sf_format("%s: %s", work, stages);
    sf_phases_enter(self->attempt->phases, name);
    free(name);
}

static sf_status fold_stages(void *context, const sf_rows *rows, sf_error *error)
{
    const driver *self = context;
    for (const running_stage *each = self->stages; each < self->stages + self->count; each++)
        if (each->in_pass && (each->type->is_model || rows->section == SF_INPUT) &&
            each->type->fold(each->stage, rows, error))
            break;
    return error->status;
}

/* Collective. */
static void merge_pass(driver *self)
{
    if (self->pass_need == SF_NEEDS_PASS) {
        sf_pass_collect(self->pass, &self->done);
        sf_ledger_merge(&self->attempt->ledger, self->reading, &self->done);
    }
    for (size_t i = 0; i < self->count; i++)
        if (self->stages[i].in_pass) self->stages[i].type->merge(self->stages[i].stage);
}

/* Collective. */
static void save_state(const driver *self, sf_record *state)
{
    sf_record_put_text(state, "activity", self->activity);
    sf_record_put_integer(state, "reading", self->reading);
    sf_record_put_ranges(state, "done", &self->done);
    for (const running_stage *each = self->stages; each < self->stages + self->count; each++)
        each->type->save(each->stage, sf_record_group(state, each->type->name));
}

/* Collective. */
static sf_status take_checkpoint(driver *self, sf_error *error)
{
    sf_attempt *attempt = self->attempt;
    if (self->pass && sf_table_verify(self->team, attempt->context.table, error))
        return error->status;
    sf_pacer_begin_checkpoint(&attempt->pacer);
    const char *interrupted = sf_phases_enter(attempt->phases, "checkpoints");
    if (self->pass && self->pass_need == SF_NEEDS_PASS) merge_pass(self);
    sf_ledger_save(&attempt->ledger, sf_record_group(attempt->record, "run/input"));
    save_state(self, sf_record_group(attempt->record, "state"));
    sf_checkpoints_add(self->team, attempt->claim, attempt->settings->checkpoint_folder,
                       attempt->record, &attempt->last_checkpoint, error);
    sf_record_remove(attempt->record, "state");
    sf_pacer_note_checkpoint(&attempt->pacer);
    sf_phases_enter(attempt->phases, interrupted);
    return error->status;
}

/* Collective. Only the end of an allocation counts as a stall: it will end the next attempt too. */
static sf_status stop(driver *self, sf_verdict verdict, sf_error *error)
{
    sf_pacer_unwatch(&self->attempt->pacer);
    if (take_checkpoint(self, error)) return error->status;
    if (verdict.out_of_time && !self->attempt->pacer.gained)
        return sf_fail(error, SF_FAILED,
                       "time ran out before the rows were back in memory, so the job cannot "
                       "advance; run it with more time or more ranks. Its checkpoint is kept");
    return sf_verdict_report(verdict, self->attempt->settings->checkpoint_folder, error);
}

/* Collective. */
static sf_status safe_point(driver *self, bool insist, sf_error *error)
{
    sf_pacer *pacer = &self->attempt->pacer;
    const sf_verdict verdict = sf_pacer_decide(pacer, self->team);
    if (verdict.stop) return stop(self, verdict, error);
    return (verdict.checkpoint || insist) && pacer->unsaved ? take_checkpoint(self, error) : SF_OK;
}

void sf_keep_stage(const sf_stage_type *type, const void *stage, sf_record *results)
{
    sf_record *kept = sf_record_group(sf_record_group(results, SF_KEPT_PATH), type->name);
    (type->keep ? type->keep : type->save)(stage, kept);
    sf_checksum_add(kept);
}

/* Collective. Writes the results of the stages that have finished, and frees their memory. */
static void retire_stages(driver *self)
{
    sf_record *results = self->attempt->record;
    const bool mergeable =
        sf_settings_check_mergeable(self->attempt->settings, &(sf_error){0}) == SF_OK;
    size_t kept = 0;
    for (const running_stage *each = self->stages; each < self->stages + self->count; each++) {
        if (!each->is_spent && each->type->need(each->stage) != SF_NEEDS_NOTHING) {
            self->stages[kept++] = *each;
            continue;
        }
        if (mergeable) sf_keep_stage(each->type, each->stage, results);
        if (!each->is_spent)
            each->type->write(each->stage, sf_record_group(results, each->type->name));
        each->type->destroy(each->stage);
    }
    self->count = kept;
}

/* Enrols the stages that have the need, enters the pass's phase, and returns its label. */
static char *enrol_stages(driver *self, sf_need need, bool *for_model, bool *slow)
{
    sf_strings names = {0};
    for (running_stage *each = self->stages; each < self->stages + self->count; each++) {
        each->in_pass = each->type->need(each->stage) == need;
        if (!each->in_pass) continue;
        sf_strings_add(&names, each->type->name);
        *for_model = *for_model || each->type->is_model;
        *slow = *slow || (each->type->is_slow && each->type->is_slow(each->stage));
    }
    char *listed = sf_strings_join(&names, MOST_STAGES);
    char *label = sf_format("%s %s", need == SF_NEEDS_LOAD ? "loading for" : "reading for", listed);
    self->passes += need == SF_NEEDS_PASS;
    enter_phase(self, need == SF_NEEDS_LOAD ? "load" : "pass", need == SF_NEEDS_PASS, listed);
    free(listed);
    sf_strings_clear(&names);
    return label;
}

static void flush_stages(void *context)
{
    const driver *self = context;
    for (const running_stage *each = self->stages; each < self->stages + self->count; each++)
        if (each->in_pass && each->type->flush) each->type->flush(each->stage);
}

static sf_status end_slice(void *context, const sf_slice *slice, sf_error *error)
{
    driver *self = context;
    snprintf(self->activity, sizeof self->activity, "%s", slice->activity);
    if (self->pass_need == SF_NEEDS_PASS) sf_pacer_note_gain(&self->attempt->pacer);
    if (slice->is_last) sf_pacer_expect_long_step(&self->attempt->pacer);
    /* A stop just after a load would waste it, so its end is no safe point. */
    if (slice->is_last && self->pass_need == SF_NEEDS_LOAD) return SF_OK;
    return safe_point(self, self->is_slow && slice->is_last, error);
}

static sf_pass_plan plan_pass(driver *self, const char *label, const bool *wanted, bool for_model)
{
    const sf_levels *levels = self->attempt->context.levels;
    return (sf_pass_plan){
        .label = label,
        .reading = {.wanted = wanted,
                    .levels = levels ? levels->dictionaries : NULL,
                    .learns = self->reading == SF_SCAN_READING,
                    .digests =
                        self->reading == SF_LATER_READING ? NULL : self->attempt->ledger.fresh},
        .short_slices = self->is_slow,
        .holdout = for_model ? &self->attempt->settings->holdout : NULL,
        .fold = fold_stages,
        .flush = flush_stages,
        .safe_point = end_slice,
        .context = self,
    };
}

/* Collective. */
static sf_status run_pass(driver *self, sf_need need, sf_error *error)
{
    const sf_context *context = &self->attempt->context;
    bool for_model = false, slow = false;
    char *label = enrol_stages(self, need, &for_model, &slow);
    bool *wanted = sf_wanted_columns(&context->table->schema, self->reading, for_model);
    const sf_range all = {0, context->table->blocks[for_model ? SF_VALIDATION : SF_INPUT].end};
    sf_ranges blocks = sf_ranges_complement(&self->done, all);
    self->is_slow = slow;
    self->pass = sf_pass_create(self->team, context->table, context->kernels,
                                plan_pass(self, label, wanted, for_model), &blocks,
                                all.end - sf_ranges_size(&blocks));
    self->pass_need = need;
    sf_log("%s", label);
    if (sf_pass_run(self->pass, error) == SF_OK) merge_pass(self);
    sf_pass_destroy(self->pass);
    self->pass = NULL;
    sf_ranges_clear(&blocks);
    free(wanted);
    free(label);

    for (running_stage *each = self->stages; !error->status && each < self->stages + self->count;
         each++) {
        each->is_spent = self->attempt->sums_only && self->reading == SF_FIRST_READING;
        if (!each->in_pass || each->is_spent) continue;
        if (need == SF_NEEDS_PASS) enter_phase(self, "solve", true, each->type->name);
        if (each->type->is_slow && each->type->is_slow(each->stage)) {
            sf_log("solving for %s", each->type->name);
            snprintf(self->activity, sizeof self->activity, "solved for %s", each->type->name);
        }
        each->type->advance(each->stage, error);
    }
    sf_ranges_clear(&self->done);
    if (self->reading != SF_LATER_READING) self->reading++;
    if (need == SF_NEEDS_PASS) sf_pacer_note_gain(&self->attempt->pacer);
    self->has_slow_solve = slow;
    return error->status;
}

/* Collective. */
static sf_status run_steps(driver *self, const running_stage *runner, sf_error *error)
{
    const sf_stage_type *type = runner->type;
    enter_phase(self, "rounds", false, type->name);
    char detail[64];
    sf_progress progress =
        sf_progress_start(type->name, type->progress(runner->stage, detail, sizeof detail));
    while (type->advance(runner->stage, error) == SF_OK) {
        sf_pacer_note_gain(&self->attempt->pacer);
        const double fraction = type->progress(runner->stage, detail, sizeof detail);
        if (type->need(runner->stage) != SF_NEEDS_STEP) {
            sf_log("%s: %s", type->name, detail);
            break;
        }
        sf_progress_update(&progress, fraction, detail);
        snprintf(self->activity, sizeof self->activity, "%s: %d%%; %s", type->name,
                 (int)(100 * fraction), detail);
        if (safe_point(self, false, error)) break;
    }
    return error->status;
}

/* Collective. Passes come first, so that they are shared and done before memory fills with a load.
 */
static sf_status run_stages(driver *self, sf_error *error)
{
    self->attempt->pacer.must_start_over = self->attempt->supersedes;
    if (self->attempt->supersedes && take_checkpoint(self, error)) return error->status;
    self->attempt->supersedes = false;
    for (retire_stages(self); self->count > 0; retire_stages(self)) {
        const running_stage *first = self->stages;
        for (const running_stage *each = first; each < self->stages + self->count; each++)
            if (each->type->need(each->stage) < first->type->need(first->stage)) first = each;
        const sf_need need = first->type->need(first->stage);
        /* The passes before a load are saved now: a checkpoint that is due would else wait for it.
         * So is a slow solve, which an abandoned step must not take with it. */
        const bool is_safe_point =
            self->has_slow_solve || (need == SF_NEEDS_LOAD && self->attempt->pacer.unsaved);
        if (is_safe_point && safe_point(self, self->has_slow_solve, error)) break;
        self->has_slow_solve = false;
        if (need == SF_NEEDS_LOAD) {
            self->attempt->context.outputs = first->type->outputs(first->stage);
            if (sf_budget_check(&self->attempt->context, self->attempt->settings, error)) break;
        }
        if (need == SF_NEEDS_STEP ? run_steps(self, first, error) : run_pass(self, need, error))
            break;
        sf_phases_enter(self->attempt->phases, SF_OTHER_PHASE);
    }
    return error->status;
}

/* Starts a stage, from `state` if that holds it, unless its results are there already. */
static sf_status start_stage(driver *self, const sf_stage_type *type, const void *settings,
                             const sf_record *state, sf_error *error)
{
    if (error->status || sf_record_find(self->attempt->record, type->name)) return error->status;
    running_stage *added = &self->stages[self->count++];
    *added = (running_stage){.type = type};
    const sf_record *own = sf_record_find(state, type->name);
    if (type->create(&self->attempt->context, settings, &added->stage, error) == SF_OK && own)
        type->restore(added->stage, own, error);
    return error->status;
}

static sf_status find_levels(driver *self, const sf_record *state, sf_levels *levels,
                             sf_error *error)
{
    sf_attempt *attempt = self->attempt;
    if (attempt->ledger.has_model) start_stage(self, &sf_scan_stage, NULL, state, error);
    if (attempt->ledger.has_scan && sf_settings_have_stage(attempt->settings, &sf_stats_stage))
        start_stage(self, &sf_level_counts_stage, &attempt->settings->stats, state, error);
    /* Only the scan's own reading learns levels. */
    if (self->count > 0 && self->reading != SF_SCAN_READING) sf_record_reject("levels", error);
    if (error->status || (self->count > 0 && run_stages(self, error)) || !attempt->ledger.has_model)
        return error->status;
    if (sf_levels_load_for(&attempt->context.table->schema,
                           sf_record_find(attempt->record, sf_scan_stage.name), levels, error))
        return error->status;
    attempt->context.levels = levels;
    return sf_budget_check(&attempt->context, attempt->settings, error);
}

/* Moves /state out of the record. Without one, or with results alone, parts of it are absent. */
static sf_record *take_state(driver *self, sf_error *error)
{
    sf_record *state = sf_record_take(self->attempt->record, "state");
    if (!sf_record_find(state, "reading")) {
        self->reading = state ? SF_LATER_READING : SF_SCAN_READING;
        return state;
    }
    self->reading =
        (sf_reading)sf_min((size_t)sf_record_integer(state, "reading", error), SF_LATER_READING);
    snprintf(self->activity, sizeof self->activity, "%s", sf_record_text(state, "activity", error));
    sf_record_ranges(state, "done", &self->done, error);
    return state;
}

/* Collective. */
static sf_status check_machine(const sf_attempt *attempt, sf_error *error)
{
    const sf_settings *settings = attempt->settings;
    for (size_t i = 0; !error->status && i < sf_job_stage_count; i++) {
        const sf_stage_type *type = sf_job_stages[i].type;
        if (settings->stages >> i & 1 && type->check_machine &&
            !sf_record_find(attempt->record, type->name))
            type->check_machine(&attempt->context,
                                (const char *)settings + sf_job_stages[i].settings_offset, error);
    }
    return error->status ? error->status : sf_budget_check(&attempt->context, settings, error);
}

sf_status sf_driver_run(sf_attempt *attempt, sf_error *error)
{
    const sf_settings *settings = attempt->settings;
    driver self = {.attempt = attempt, .team = attempt->context.team, .activity = "starting"};
    sf_levels levels = {0};
    /* A folder that cannot be written should show now, and not at the first checkpoint. */
    if (self.team->rank == 0) sf_checkpoints_check(settings->checkpoint_folder, error);
    if (sf_team_agree(self.team, error) || check_machine(attempt, error)) return error->status;
    sf_record *state = take_state(&self, error);
    if (find_levels(&self, state, &levels, error) == SF_OK && attempt->ledger.has_model)
        start_stage(&self, &sf_audit_stage, NULL, state, error);
    if (self.reading == SF_SCAN_READING)
        self.reading = SF_FIRST_READING; /* there were no levels to scan */
    for (size_t i = 0; i < sf_job_stage_count; i++)
        if (settings->stages >> i & 1)
            start_stage(&self, sf_job_stages[i].type,
                        (const char *)settings + sf_job_stages[i].settings_offset, state, error);
    sf_record_destroy(state);
    if (!error->status) run_stages(&self, error);

    for (size_t i = 0; i < self.count; i++) self.stages[i].type->destroy(self.stages[i].stage);
    sf_ranges_clear(&self.done);
    sf_levels_clear(&levels);
    attempt->context.levels = NULL;
    sf_ledger_save(&attempt->ledger, sf_record_group(attempt->record, "run/input"));
    return error->status;
}
