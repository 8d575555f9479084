/* Validating a job and its partitions without reading a row. */
#ifndef SF_JOB_CHECK_H
#define SF_JOB_CHECK_H

#include "job/settings.h"

/* Collective. Rank 0 prints the columns, the rows, and the memory on each of `ranks` ranks. */
sf_status sf_job_check(const sf_team *team, const sf_settings *settings, size_t ranks,
                       sf_error *error);

#endif
