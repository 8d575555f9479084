#include "job/predict/predict.h"

#include <math.h>
#include <string.h>

#include "command.h"
#include "job/settings/settings.h"
#include "stage/setting.h"
#include "store/disk/endings.h"

enum { OUTPUT, PATH, DIMENSIONS, KEEP, WHERE, SHAP, LEVEL, TIME_LIMIT, INTERVAL };

/* By default, that of a job. */
static sf_status read_interval(const sf_arguments *arguments, double *seconds, sf_error *error)
{
    sf_settings defaults = sf_settings_defaults();
    *seconds = defaults.checkpoint_interval;
    sf_settings_clear(&defaults);
    const char *text = sf_argument(arguments, INTERVAL);
    if (!text || sf_parse_duration(text, seconds, error) == SF_OK) return SF_OK;
    return sf_error_locate(error, "--checkpoint-interval is '%s'", text);
}

static sf_status choose_destination(sf_predict_request *request, sf_error *error)
{
    if (strcmp(request->output, "-") != 0) {
        request->destination =
            sf_ending_names(request->output, SF_CSV) ? SF_TO_CSV_FILE : SF_TO_HDF5_FILE;
        return SF_OK;
    }
    request->output = "standard output";
    request->destination = SF_TO_STANDARD_OUTPUT;
    request->checkpoint_interval = INFINITY;
    if (isinf(request->time_limit)) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "-o - keeps no checkpoints, so it takes no --time-limit; write to a file, as "
                   "with -o predictions.csv");
}

static sf_status read_level(const sf_arguments *arguments, double *level, sf_error *error)
{
    const char *text = sf_argument(arguments, LEVEL);
    if (!text || (sf_parse_double(text, level) && *level > 0 && *level < 1)) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "--interval is '%s'; it takes a number between 0 and 1, such as 0.9", text);
}

static sf_status run(const sf_arguments *arguments, const sf_team *team, sf_error *error)
{
    const sf_strings *operands = &arguments->operands;
    sf_predict_request request = {
        .results = *operands->items,
        .output = sf_argument(arguments, OUTPUT),
        .files = {operands->items + 1, operands->count - 1},
        .path = sf_argument(arguments, PATH),
        .dimensions = sf_argument_list(arguments, DIMENSIONS),
        .keep = sf_argument_list(arguments, KEEP),
        .where = sf_argument(arguments, WHERE),
        .shap = sf_argument(arguments, SHAP) != NULL,
    };
    sf_argument_time_limit(arguments, TIME_LIMIT, &request.time_limit, error);
    if (!error->status) read_interval(arguments, &request.checkpoint_interval, error);
    if (!error->status) choose_destination(&request, error);
    if (!error->status) read_level(arguments, &request.interval, error);
    if (!error->status) sf_predict(team, &request, error);
    sf_strings_clear(&request.keep);
    sf_strings_clear(&request.dimensions);
    return error->status;
}

const sf_command sf_predict_command = {
    .name = "predict",
    .operands = "RESULTS.h5 FILE...",
    .summary = "Score partitions with the models of a results file",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .options =
        {
            [OUTPUT] = {"output", "FILE", "OUT.h5, OUT.csv, or - for CSV on standard output", 'o',
                        true},
            [PATH] = {"path", "PATH",
                      "The group or dataset that holds the table (default: the job's)"},
            [DIMENSIONS] = {"dimensions", "NAMES",
                            "The dimensions whose cells are the rows (default: the job's)"},
            [KEEP] = {"keep", "COLUMNS", "Names or globs of columns to copy, beside the ids"},
            [WHERE] = {"where", "CONDITION",
                       "Score only the rows where this holds, and number them"},
            [SHAP] = {"shap", NULL, "Add each feature's part in the trees' margins (TreeSHAP)"},
            [LEVEL] = {"interval", "LEVEL",
                       "Add bounds that hold this share of the targets, such as 0.9"},
            [TIME_LIMIT] = SF_TIME_LIMIT_OPTION,
            [INTERVAL] = {"checkpoint-interval", "TIME",
                          "The time between checkpoints (default: 10m)"},
        },
    .run_parallel = run,
};
