#include "job/executor/executor.h"

#include <assert.h>
#include <stdlib.h>

#include "core/memory.h"
#include "job/budget.h"
#include "job/executor/safe_points.h"
#include "job/executor/serve.h"
#include "store/checkpoints.h"
#include "store/checksum.h"
#include "store/disk/files.h"

static bool is_finished(const sf_execution *self, const sf_task *task)
{
    return sf_record_find(self->attempt->record, task->group);
}

/* Collective. Starts a task, from `state` if that holds it, and frees that part of the state. */
static sf_status start_task(sf_execution *self, const sf_task *task, sf_record *state,
                            sf_error *error)
{
    /* Only the scan's own reading learns levels. */
    if (task->wave == SF_SCAN_WAVE && self->reading != SF_SCAN_READING)
        return sf_record_reject(SF_LEVELS_GROUP, error);
    const sf_context *context = &self->attempt->context;
    sf_live_task *live = &self->live[self->live_count++];
    *live = (sf_live_task){.task = task, .type = task->type};
    if (task->type->create(context, task->settings, &live->instance, error)) return error->status;

    const sf_saved_state saved = {SF_WHOLE_STATE, sf_record_find(state, task->state),
                                  context->levels, context->groups};
    if (saved.record) {
        if (task->type->restore(live->instance, &saved, error)) return error->status;
        sf_record_remove(state, task->state);
    }
    live->next = task->type->next(live->instance);
    return SF_OK;
}

/* Collective. Puts a task's sums into the results, for `update` and `merge`. */
static void keep_sums(const sf_live_task *live, sf_record *results)
{
    sf_record *kept = sf_record_group(sf_record_group(results, SF_KEPT_PATH), live->task->state);
    live->type->save(live->instance, SF_KEPT_SUMS, kept);
    sf_checksum_add(kept);
}

/* Collective. Writes the results of the tasks that have finished, and frees their memory. */
static void retire_tasks(sf_execution *self)
{
    sf_record *results = self->attempt->record;
    size_t unfinished = 0;
    for (const sf_live_task *each = self->live; each < self->live + self->live_count; each++) {
        if (!each->is_spent && each->next.need != SF_NEEDS_NOTHING) {
            self->live[unfinished++] = *each;
            continue;
        }
        if (self->attempt->context.keeps_sums) keep_sums(each, results);
        if (!each->is_spent)
            each->type->write(each->instance, sf_record_group(results, each->task->group));
        each->type->destroy(each->instance);
    }
    self->live_count = unfinished;
}

static sf_status load_groups(const sf_context *context, const sf_record *group, sf_groups *groups,
                             sf_error *error)
{
    const sf_schema *schema = &context->table->schema;
    return sf_groups_load(group, schema->columns + schema->first_key, schema->key_count, groups,
                          error);
}

/* An sf_part_visit. */
static sf_status absorb_part(void *context, size_t index, const sf_record *results, sf_error *error)
{
    (void)index;
    const sf_execution *self = context;
    const sf_record *all_kept = sf_record_find(results, SF_KEPT_PATH);
    sf_levels levels = {0};
    sf_saved_state saved = {.kind = SF_KEPT_SUMS};
    if (self->attempt->context.levels) {
        const sf_record *kept = sf_checksum_get(all_kept, SF_LEVELS_GROUP, error);
        sf_levels_load_for(&self->attempt->context.table->schema, kept, &levels, error);
        saved.levels = &levels;
    }
    sf_groups groups = {0};
    if (self->attempt->context.groups) {
        load_groups(&self->attempt->context, sf_checksum_get(all_kept, SF_GROUPS_GROUP, error),
                    &groups, error);
        saved.groups = &groups;
    }
    for (size_t i = 0; !error->status && i < self->live_count; i++) {
        const sf_live_task *live = &self->live[i];
        saved.record = sf_checksum_get(all_kept, live->task->state, error);
        if (saved.record) live->type->restore(live->instance, &saved, error);
    }
    sf_groups_clear(&groups);
    sf_levels_clear(&levels);
    return error->status;
}

/* Collective. Gives the live tasks the parts' sums in the place of a pass. */
static sf_status absorb_parts(sf_execution *self, sf_part_list parts, sf_error *error)
{
    if (sf_parts_visit(self->team, parts, absorb_part, self, error)) return error->status;
    for (sf_live_task *each = self->live; each < self->live + self->live_count; each++) {
        if (sf_live_task_advance(each, error)) break;
        assert(each->next.need == SF_NEEDS_NOTHING || each->type->sums_take_passes);
    }
    return error->status;
}

/* Collective. With --fresh, a first checkpoint takes the place of the earlier work at once. */
static sf_status displace_earlier_work(sf_execution *self, sf_error *error)
{
    sf_attempt *attempt = self->attempt;
    attempt->pacer.must_start_over = attempt->supersedes;
    if (attempt->supersedes) sf_execution_checkpoint(self, error);
    attempt->supersedes = false;
    return error->status;
}

/* Collective. */
static sf_status run_wave(sf_execution *self, size_t wave, sf_part_list parts, sf_record *state,
                          sf_error *error)
{
    assert(self->live_count == 0);
    /* There may have been no levels to scan. */
    if (wave != SF_SCAN_WAVE && self->reading == SF_SCAN_READING) self->reading = SF_FIRST_READING;
    self->attempt->context.spare_bytes = sf_budget_spare(&self->attempt->context, self->plan);
    for (size_t i = 0; !error->status && i < self->plan->count; i++) {
        const sf_task *task = &self->plan->tasks[i];
        if (task->wave == wave && !is_finished(self, task)) start_task(self, task, state, error);
    }
    if (error->status || self->live_count == 0) return error->status;

    if (displace_earlier_work(self, error)) return error->status;
    for (retire_tasks(self); self->live_count > 0; retire_tasks(self)) {
        if (parts.count > 0)
            absorb_parts(self, parts, error);
        else
            sf_execution_serve(self, error);
        if (error->status) break;
    }
    return error->status;
}

/* What the scan has found, which the context borrows. */
typedef struct {
    sf_levels levels;
    sf_groups groups;
    sf_group_index *group_index;
} findings;

/* Once the groups are loaded, their datasets serve only rank 0, which writes the files. But an
 * update reads its own kept sums on every rank. */
static void drop_keys(const sf_execution *self)
{
    if (self->team->rank == 0) return;
    sf_record *results = self->attempt->record;
    sf_record_remove(sf_record_group(results, SF_GROUPS_GROUP), "keys");
    sf_record_remove(sf_record_group(results, SF_GROUPS_GROUP), "rows");
    if (self->attempt->context.keeps_sums && !self->sums_only)
        sf_record_remove(sf_record_group(results, SF_KEPT_PATH), SF_GROUPS_GROUP);
}

/* Collective. After the scan: gives the context the levels and the groups that tasks have found. */
static sf_status take_findings(const sf_execution *self, findings *found, sf_error *error)
{
    sf_context *context = &self->attempt->context;
    const sf_schema *schema = &context->table->schema;
    for (size_t i = 0; !error->status && i < self->plan->count; i++) {
        const sf_task *task = &self->plan->tasks[i];
        const sf_record *group = sf_record_find(self->attempt->record, task->group);
        if (task->type->scan == SF_SCAN_FOR_MODELS &&
            sf_levels_load_for(schema, group, &found->levels, error) == SF_OK)
            context->levels = &found->levels;
        if (task->type->scan == SF_SCAN_FOR_GROUPS &&
            load_groups(context, group, &found->groups, error) == SF_OK)
            context->groups = &found->groups;
    }
    if (error->status || (!context->levels && !context->groups)) return error->status;
    if (context->groups) drop_keys(self);
    if (sf_budget_check(context, self->plan, error)) return error->status;
    if (context->groups && !context->rows_are_gone)
        context->group_index = found->group_index =
            sf_group_index_create(context->groups, schema, schema->first_key);
    return SF_OK;
}

static void drop_findings(sf_context *context, findings *found)
{
    sf_levels_clear(&found->levels);
    sf_groups_clear(&found->groups);
    sf_group_index_destroy(found->group_index);
    context->levels = NULL;
    context->groups = NULL;
    context->group_index = NULL;
}

static sf_status inform_later_waves(const sf_execution *self, size_t wave, sf_error *error)
{
    for (size_t i = 0; !error->status && i < self->plan->count; i++) {
        const sf_task *task = &self->plan->tasks[i];
        if (task->wave == wave && task->type->inform && is_finished(self, task))
            task->type->inform(self->attempt->record, &self->attempt->context, error);
    }
    return error->status;
}

static void conclude_tasks(const sf_execution *self)
{
    for (size_t i = 0; i < self->plan->count; i++) {
        const sf_task *task = &self->plan->tasks[i];
        if (task->type->conclude && is_finished(self, task))
            task->type->conclude(self->attempt->record);
    }
}

/* Collective. A folder that cannot be written should show now, and not at the first checkpoint. */
static sf_status check_folder(const sf_execution *self, sf_error *error)
{
    if (self->team->rank == 0)
        sf_checkpoints_check(self->attempt->settings->checkpoint_folder, error);
    return sf_team_agree(self->team, error);
}

/* Collective. */
static sf_status check_machine(const sf_execution *self, sf_error *error)
{
    const sf_context *context = &self->attempt->context;
    for (size_t i = 0; i < self->plan->count; i++) {
        const sf_task *task = &self->plan->tasks[i];
        if (!task->type->check_machine || is_finished(self, task)) continue;
        if (task->type->check_machine(context, task->settings, error)) return error->status;
    }
    return sf_budget_check(context, self->plan, error);
}

/* Collective. */
static sf_status run_waves(sf_execution *self, sf_part_list parts, sf_error *error)
{
    findings found = {0};
    self->live = sf_alloc(self->plan->count, sizeof *self->live);
    /* Sums that are added to others come from only a part of the rows. */
    if (!self->sums_only && parts.count == 0)
        self->sampling = sf_sampling_create(&self->attempt->context, self->plan);
    sf_record *state = sf_execution_resume(self, error);
    for (size_t wave = 0; !error->status && wave < self->plan->wave_count; wave++) {
        run_wave(self, wave, parts, state, error);
        if (!error->status) inform_later_waves(self, wave, error);
        if (!error->status && wave == SF_SCAN_WAVE) take_findings(self, &found, error);
    }
    sf_record_destroy(state);
    if (!error->status) conclude_tasks(self);
    if (!error->status) sf_sampling_conclude(self->sampling, self->attempt->record);
    sf_sampling_destroy(self->sampling);

    for (size_t i = 0; i < self->live_count; i++)
        self->live[i].type->destroy(self->live[i].instance);
    free(self->live);
    sf_ranges_clear(&self->done);
    drop_findings(&self->attempt->context, &found);
    return error->status;
}

sf_status sf_execute(sf_attempt *attempt, sf_execution_mode mode, sf_error *error)
{
    assert(attempt->context.rows_are_gone == (mode.parts.count > 0));
    sf_plan plan = sf_plan_create(attempt->settings, &attempt->context.table->schema);
    sf_execution self = {.attempt = attempt,
                         .team = attempt->context.team,
                         .plan = &plan,
                         .sums_only = mode.sums_only,
                         .activity = "starting"};
    static const sf_chosen_rows none;
    sf_context *context = &attempt->context;
    context->chosen = sf_schema_has_filter(&context->table->schema) ? &none : NULL;
    context->adds_to_results = mode.sums_only;
    char *folder = sf_path_folder(attempt->settings->output);
    context->scratch_folder = folder;
    sf_budget_prepare(context, attempt->settings, &plan);
    if (mode.parts.count == 0) check_folder(&self, error);
    if (!error->status) check_machine(&self, error);
    if (!error->status) run_waves(&self, mode.parts, error);
    sf_ledger_save(&attempt->ledger, sf_record_group(attempt->record, "run/input"));
    context->chosen = NULL;
    context->scratch_folder = NULL;
    free(folder);
    sf_plan_clear(&plan);
    return error->status;
}
