#include "job/merge.h"
#include "command.h"

enum { OUTPUT, SET };

static sf_status run(const sf_arguments *arguments, const sf_team *team, sf_error *error)
{
    return sf_merge_files(team, &arguments->operands, &arguments->values[SET],
                          sf_argument(arguments, OUTPUT), error);
}

const sf_command sf_merge_command = {
    .name = "merge",
    .operands = "RESULTS.h5...",
    .summary = "Add up the results of jobs that read different partitions",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options =
        {
            [OUTPUT] = {"output", "FILE", "The results to write; it may be one of those merged",
                        'o', true},
            [SET] = {"set", "SECTION.KEY=VALUE",
                     "Change ridge, standardize or components for the merged results"},
        },
    .run_parallel = run,
};
