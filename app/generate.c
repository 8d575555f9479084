

#include "ingest/generate.h"
#include "command.h"
#include "table/table.h"
#include "table/write/writer.h"

enum { OUTPUT, ROWS, COLUMNS, PARTITIONS, SEED, TYPE, MODEL, TARGET };

static const int64_t most_rows = SF_MAX_ROWS, most_columns = SF_MAX_COLUMNS - 1;

static const sf_choice types[] = {{"float64", false}, {"float32", true}, {NULL, false}};
static const sf_choice models[] = {{"linear", false}, {"nonlinear", true}, {NULL, false}};
static const sf_choice targets[] = {{"real", false}, {"binary", true}, {NULL, false}};

static sf_status run(const sf_arguments *arguments, sf_error *error)
{
    int64_t rows = 0, columns = 0, partitions = 0, seed = 0;
    sf_argument_integer(arguments, ROWS, 1, most_rows, &rows, error);
    sf_argument_integer(arguments, COLUMNS, 1, most_columns, &columns, error);
    sf_argument_integer(arguments, PARTITIONS, 1, SF_MAX_PARTITIONS, &partitions, error);
    sf_argument_integer(arguments, SEED, 0, INT64_MAX, &seed, error);
    sf_generate_settings settings = {.folder = sf_argument(arguments, OUTPUT),
                                     .row_count = (uint64_t)rows,
                                     .seed = (uint64_t)seed,
                                     .column_count = (size_t)columns,
                                     .partition_count = (size_t)partitions};
    settings.float32 = sf_argument_choice(arguments, TYPE, types, error);
    settings.nonlinear = sf_argument_choice(arguments, MODEL, models, error);
    settings.binary = sf_argument_choice(arguments, TARGET, targets, error);
    return error->status ? error->status : sf_generate(&settings, error);
}

const sf_command sf_generate_command = {
    .name = "generate",
    .operands = "",
    .summary = "Write a seeded synthetic table with a known model",
    .options =
        {
            [OUTPUT] = {"output", "DIR", "The folder to create", 'o', true},
            [ROWS] = {"rows", "N", "The number of rows in all partitions together", 0, true},
            [COLUMNS] = {"columns", "P",
                         "The number of features, named X_0, X_1...; the target is y", 0, true},
            [PARTITIONS] = {"partitions", "N",
                            "How many files to write (default: one for each 256 MiB)"},
            [SEED] = {"seed", "S", "Another seed gives other rows of the same model (default: 0)"},
            [TYPE] = {"type", "float64|float32", "How values are stored (default: float64)"},
            [MODEL] = {"model", "linear|nonlinear", "How y depends on X (default: linear)"},
            [TARGET] = {"target", "real|binary",
                        "Whether y is a noisy number, or 0 or 1 (default: real)"},
        },
    .run = run,
};
