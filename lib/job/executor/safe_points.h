/* Checkpoints of an execution, and stopping at one. All is collective. */
#ifndef SF_JOB_EXECUTOR_SAFE_POINTS_H
#define SF_JOB_EXECUTOR_SAFE_POINTS_H

#include "job/executor/execution.h"

/* Gathers what all ranks have folded in the pass that is under way. */
void sf_execution_merge(sf_execution *self);

sf_status sf_execution_checkpoint(sf_execution *self, sf_error *error);

/* Stops if the pacer says so. Saves unsaved work if a checkpoint is due, or the caller `insists`.
 */
sf_status sf_execution_safe_point(sf_execution *self, bool insists, sf_error *error);

/* Moves /state out of the attempt's record, and takes up the pass where it stood. Returns it, for
 * the tasks' own states and for the caller to destroy; or null. */
sf_record *sf_execution_resume(sf_execution *self, sf_error *error);

#endif
