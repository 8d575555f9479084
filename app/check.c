#include "job/check.h"

#include "command.h"
#include "job/jobfile.h"

enum { SET, RANKS };

static sf_status run(const sf_arguments *arguments, const sf_team *team, sf_error *error)
{
    int64_t ranks = (int64_t)team->size;
    if (sf_argument_integer(arguments, RANKS, 1, INT32_MAX, &ranks, error)) return error->status;
    sf_job job;
    if (sf_job_read(team, *arguments->operands.items, &arguments->values[SET], &job, error) ==
        SF_OK)
        sf_job_check(team, &job.settings, (size_t)ranks, error);
    sf_job_clear(&job);
    return error->status;
}

const sf_command sf_check_command = {
    .name = "check",
    .operands = "JOB.ini",
    .summary = "Validate a job and its partitions, and estimate its memory",
    .min_operands = 1,
    .max_operands = 1,
    .options =
        {
            [SET] = SF_SET_OPTION,
            [RANKS] = {"ranks", "N", "Estimate the memory for this many ranks"},
        },
    .run_parallel = run,
};
