#include "job/run.h"
#include "command.h"

enum { SET, TIME_LIMIT, FRESH };

static sf_status run(const sf_arguments *arguments, const sf_team *team, sf_error *error)
{
    sf_run_options options = {.fresh = sf_argument(arguments, FRESH) != NULL};
    if (sf_argument_time_limit(arguments, TIME_LIMIT, &options.time_limit, error))
        return error->status;

    sf_job job;
    if (sf_job_read(team, *arguments->operands.items, &arguments->values[SET], &job, error) ==
        SF_OK)
        sf_job_run(team, &job, options, error);
    sf_job_clear(&job);
    return error->status;
}

const sf_command sf_run_command = {
    .name = "run",
    .operands = "JOB.ini",
    .summary = "Run a job, or resume it from its checkpoint",
    .min_operands = 1,
    .max_operands = 1,
    .options =
        {
            [SET] = SF_SET_OPTION,
            [TIME_LIMIT] = SF_TIME_LIMIT_OPTION,
            [FRESH] = {"fresh", NULL, "Start over; old results stay until the new ones are whole"},
        },
    .run_parallel = run,
};
