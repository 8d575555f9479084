#include "job/executor/safe_points.h"

#include <assert.h>
#include <stdio.h>

#include "core/memory.h"
#include "store/checkpoints.h"

void sf_execution_merge(sf_execution *self)
{
    assert(self->pass);
    if (self->pass_need == SF_NEEDS_PASS) {
        sf_pass_collect(self->pass, &self->done);
        sf_ledger_merge(&self->attempt->ledger, self->reading, &self->done);
    }
    for (const sf_live_task *each = self->live; each < self->live + self->live_count; each++)
        if (each->in_pass) each->type->merge(each->instance);
}

static void save_state(const sf_execution *self, sf_record *state)
{
    sf_record_put_text(state, "activity", self->activity);
    sf_record_put_integer(state, "reading", self->reading);
    sf_record_put_ranges(state, "done", &self->done);
    sf_sampling_save(self->sampling, state);
    for (const sf_live_task *each = self->live; each < self->live + self->live_count; each++)
        each->type->save(each->instance, SF_WHOLE_STATE, sf_record_group(state, each->task->state));
}

sf_status sf_execution_checkpoint(sf_execution *self, sf_error *error)
{
    sf_attempt *attempt = self->attempt;
    if (self->pass && sf_table_verify(self->team, attempt->context.table, error))
        return error->status;
    sf_pacer_begin_checkpoint(&attempt->pacer);
    const char *interrupted = sf_phases_enter(attempt->phases, "checkpoints");
    if (self->pass && self->pass_need == SF_NEEDS_PASS) sf_execution_merge(self);
    sf_ledger_save(&attempt->ledger, sf_record_group(attempt->record, "run/input"));
    save_state(self, sf_record_group(attempt->record, "state"));
    sf_checkpoints_add(self->team, attempt->claim, attempt->settings->checkpoint_folder,
                       attempt->record, &attempt->last_checkpoint, error);
    sf_record_remove(attempt->record, "state");
    sf_pacer_note_checkpoint(&attempt->pacer);
    sf_phases_enter(attempt->phases, interrupted);
    return error->status;
}

/* Only the end of an allocation counts as a stall: it will end the next attempt too. */
static sf_status stop(sf_execution *self, sf_verdict verdict, sf_error *error)
{
    sf_pacer_unwatch(&self->attempt->pacer);
    if (sf_execution_checkpoint(self, error)) return error->status;
    if (verdict.out_of_time && !self->attempt->pacer.gained)
        return sf_fail(error, SF_FAILED,
                       "time ran out before the rows were back in memory, so the job cannot "
                       "advance; run it with more time or more ranks. Its checkpoint is kept");
    return sf_verdict_report(verdict, self->attempt->settings->checkpoint_folder, error);
}

sf_status sf_execution_safe_point(sf_execution *self, bool insists, sf_error *error)
{
    sf_pacer *pacer = &self->attempt->pacer;
    const sf_verdict verdict = sf_pacer_decide(pacer, self->team);
    if (verdict.stop) return stop(self, verdict, error);
    return (verdict.checkpoint || insists) && pacer->unsaved ? sf_execution_checkpoint(self, error)
                                                             : SF_OK;
}

/* Results that are to be carried on from make a state that has nothing but their tasks. */
sf_record *sf_execution_resume(sf_execution *self, sf_error *error)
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
    sf_sampling_restore(self->sampling, state, error);
    return state;
}
