#include "job/export.h"

#include "command.h"

enum { OUTPUT, FORMAT };

static sf_status run(const sf_arguments *arguments, sf_error *error)
{
    static const sf_choice formats[] = {{"xgboost", 0}, {NULL, 0}};
    sf_argument_choice(arguments, FORMAT, formats, error);
    if (error->status) return error->status;
    return sf_export_xgboost(*arguments->operands.items, sf_argument(arguments, OUTPUT), error);
}

const sf_command sf_export_command = {
    .name = "export",
    .operands = "RESULTS.h5",
    .summary = "Write the trees of a results file as a model that XGBoost loads",
    .min_operands = 1,
    .max_operands = 1,
    .options =
        {
            [OUTPUT] = {"output", "OUT.json", "The file to write", 'o', true},
            [FORMAT] = {"format", "xgboost", "The format to write (default: xgboost)"},
        },
    .run = run,
};
