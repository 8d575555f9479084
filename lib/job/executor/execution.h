/* The state that the parts of the executor share. */
#ifndef SF_JOB_EXECUTOR_EXECUTION_H
#define SF_JOB_EXECUTOR_EXECUTION_H

#include "job/attempt.h"
#include "job/plan.h"
#include "job/sample/sampling.h"

typedef struct {
    const sf_task *task;
    const sf_stage_type *type; /* the task's */
    void *instance;
    sf_next next;
    bool in_pass;
    bool is_spent; /* it has its sums, and nothing more is wanted */
} sf_live_task;

typedef struct {
    sf_attempt *attempt;
    const sf_team *team;
    const sf_plan *plan;
    bool sums_only; /* see sf_execution_mode */

    sf_live_task *live; /* the unfinished tasks of the present wave */
    size_t live_count;
    sf_sampling *sampling; /* or null */

    size_t passes; /* begun by this attempt, loads apart */
    sf_reading reading;
    sf_ranges done; /* of a pass that checkpoints can hold */

    /* While a pass or a load is under way. */
    sf_pass *pass;
    sf_need pass_need;

    bool is_slow;       /* the pass; after it, until a safe point has followed its solves */
    char activity[128]; /* for a checkpoint to say where it stands */
} sf_execution;

/* Collective. */
static inline sf_status sf_live_task_advance(sf_live_task *live, sf_error *error)
{
    if (live->type->advance(live->instance, error)) return error->status;
    live->next = live->type->next(live->instance);
    return SF_OK;
}

#endif
