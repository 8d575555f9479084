/* Folding partitions that the results have not seen into them. */
#ifndef SF_JOB_UPDATE_H
#define SF_JOB_UPDATE_H

#include "job/settings/jobfile.h"

/* Collective. Narrows the job's files to the new ones. `time_limit` is as for a run. */
sf_status sf_job_update(const sf_team *team, sf_job *job, double time_limit, sf_error *error);

#endif
