/* Takes the tasks of a job's plan from where they are to the end, for `run`, `update` and `merge`.
 * It knows no stage by name. */
#ifndef SF_JOB_EXECUTOR_EXECUTOR_H
#define SF_JOB_EXECUTOR_EXECUTOR_H

#include "job/attempt.h"
#include "job/executor/parts.h"

typedef struct {
    /* If there are any, their sums take the place of the rows, and there are no checkpoints. */
    sf_part_list parts;

    /* Tasks stop after their first pass, for what they keep to be merged. */
    bool sums_only;
} sf_execution_mode;

/* Collective. On SF_OK the attempt's record holds the whole results. */
sf_status sf_execute(sf_attempt *attempt, sf_execution_mode mode, sf_error *error);

#endif
