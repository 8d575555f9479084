#include "job/update.h"
#include "command.h"

enum { SET, TIME_LIMIT };

static sf_status run(const sf_arguments *arguments, const sf_team *team, sf_error *error)
{
    double time_limit;
    if (sf_argument_time_limit(arguments, TIME_LIMIT, &time_limit, error)) return error->status;

    sf_job job;
    if (sf_job_read(team, *arguments->operands.items, &arguments->values[SET], &job, error) ==
        SF_OK)
        sf_job_update(team, &job, time_limit, error);
    sf_job_clear(&job);
    return error->status;
}

const sf_command sf_update_command = {
    .name = "update",
    .operands = "JOB.ini",
    .summary = "Add new partitions to the statistics, covariance and linear model of a job",
    .min_operands = 1,
    .max_operands = 1,
    .options = {[SET] = SF_SET_OPTION, [TIME_LIMIT] = SF_TIME_LIMIT_OPTION},
    .run_parallel = run,
};
