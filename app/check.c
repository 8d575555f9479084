#include "job/check.h"

#include "command.h"
#include "job/settings/jobfile.h"
#include "job/settings/proposal.h"

enum { SET, RANKS, THREADS };
enum { MOST_THREADS = 4096 };

static sf_status run(const sf_arguments *arguments, const sf_team *team, sf_error *error)
{
    const sf_strings *operands = &arguments->operands, *assignments = &arguments->values[SET];
    int64_t ranks = (int64_t)team->size, threads = (int64_t)team->threads;
    if (sf_argument_integer(arguments, RANKS, 1, INT32_MAX, &ranks, error) ||
        sf_argument_integer(arguments, THREADS, 1, MOST_THREADS, &threads, error))
        return error->status;
    bool is_data = team->rank == 0 && sf_names_data(*operands->items);
    sf_team_broadcast(team, &is_data, sizeof is_data);
    if (is_data) return sf_propose_job(team, operands, assignments, error);
    if (operands->count > 1)
        return sf_fail(error, SF_INVALID, "unexpected argument '%s'; 'check' takes one job file",
                       operands->items[1]);

    sf_job job;
    if (sf_job_read(team, *operands->items, assignments, &job, error) == SF_OK)
        sf_job_check(team, &job.settings, (sf_check_layout){(size_t)ranks, (size_t)threads}, error);
    sf_job_clear(&job);
    return error->status;
}

const sf_command sf_check_command = {
    .name = "check",
    .operands = "JOB.ini | DATA...",
    .summary = "Validate a job and estimate its memory, or print a starter job for data",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options =
        {
            [SET] = SF_SET_OPTION,
            [RANKS] = {"ranks", "N", "Estimate the memory for this many ranks"},
            [THREADS] = {"threads", "N", "Estimate the memory for this many threads in each rank"},
        },
    .run_parallel = run,
};
