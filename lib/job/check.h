/* Validating a job and its partitions without reading a row. */
#ifndef SF_JOB_CHECK_H
#define SF_JOB_CHECK_H

#include "job/settings/settings.h"

typedef struct {
    size_t ranks, threads;
} sf_check_layout;

/* Collective. Rank 0 prints the columns, the rows, and the memory on each rank of `layout`, with
 * the options that ask Slurm for it. */
sf_status sf_job_check(const sf_team *team, const sf_settings *settings, sf_check_layout layout,
                       sf_error *error);

#endif
