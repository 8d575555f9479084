/* Running a job: starting it, resuming it, or finding that it is done. */
#ifndef SF_JOB_RUN_H
#define SF_JOB_RUN_H

#include "job/settings/jobfile.h"

typedef struct {
    bool fresh;        /* ignore checkpoints and results */
    double time_limit; /* seconds from the start of the team; may be infinite */
} sf_run_options;

/* Collective. */
sf_status sf_job_run(const sf_team *team, const sf_job *job, sf_run_options options,
                     sf_error *error);

#endif
