#include "report/report.h"

#include "command.h"

enum { OUTPUT };

static sf_status run(const sf_arguments *arguments, sf_error *error)
{
    return sf_report_write(*arguments->operands.items, sf_argument(arguments, OUTPUT), error);
}

const sf_command sf_report_command = {
    .name = "report",
    .operands = "RESULTS.h5",
    .summary = "Write one self-contained page of plots",
    .min_operands = 1,
    .max_operands = 1,
    .options = {[OUTPUT] = {"output", "FILE", "The HTML page to write", 'o', true}},
    .run = run,
};
