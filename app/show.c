#include "show/show.h"

#include <stdlib.h>

#include "command.h"
#include "core/memory.h"

enum { JSON, CSV };

static sf_status show_json(const sf_strings *paths, sf_error *error)
{
    sf_record **results = sf_alloc(paths->count, sizeof(sf_record *));
    for (size_t i = 0; !error->status && i < paths->count; i++)
        sf_shown_file_open(paths->items[i], true, &results[i], &(bool){false}, error);
    if (!error->status) sf_show_json(results, paths->items, paths->count, error);
    for (size_t i = 0; i < paths->count; i++) sf_record_destroy(results[i]);
    free(results);
    return error->status;
}

static sf_status run(const sf_arguments *arguments, sf_error *error)
{
    const sf_strings *paths = &arguments->operands;
    const char *table = sf_argument(arguments, CSV);
    if (table && (sf_argument(arguments, JSON) || paths->count > 1))
        return sf_fail(error, SF_INVALID, "--csv takes one file, and no --json");
    if (table) return sf_show_csv(*paths->items, table, error);
    if (sf_argument(arguments, JSON)) return show_json(paths, error);
    return paths->count > 1 ? sf_show_scoreboard(paths, error) : sf_show_file(*paths->items, error);
}

const sf_command sf_show_command = {
    .name = "show",
    .operands = "RESULTS.h5...",
    .summary = "Print results or predictions, compare results, or say how far a job is",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options =
        {
            [JSON] = {"json", NULL, "Print JSON instead of tables"},
            [CSV] = {"csv", "TABLE", "Print one table as CSV, such as linear or groups/stats"},
        },
    .run = run,
};
