/* Gives the tasks what they need of the rows: passes, loads and steps. */
#ifndef SF_JOB_EXECUTOR_SERVE_H
#define SF_JOB_EXECUTOR_SERVE_H

#include "job/executor/execution.h"

/* Collective. Meets one need, of all the live tasks that can share it, and advances them. */
sf_status sf_execution_serve(sf_execution *self, sf_error *error);

#endif
