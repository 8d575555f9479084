/* Takes the stages of a job from where they are to the end, with checkpoints on the way. */
#ifndef SF_JOB_EXECUTOR_EXECUTOR_H
#define SF_JOB_EXECUTOR_EXECUTOR_H

#include "job/attempt.h"

/* Where results hold what each stage kept for `update` and `merge`. */
#define SF_KEPT_PATH "run/mergeable"

/* Collective. On SF_OK the record holds the whole results. */
sf_status sf_driver_run(sf_attempt *attempt, sf_error *error);

/* Collective. Puts what a stage keeps for `update` and `merge` into the results. */
void sf_keep_stage(const sf_stage_type *type, const void *stage, sf_record *results);

#endif
