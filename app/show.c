#include "show/show.h"

#include <stdlib.h>

#include "command.h"
#include "core/memory.h"

enum { JSON };

static sf_status run(const sf_arguments *arguments, sf_error *error)
{
    const sf_strings *paths = &arguments->operands;
    const bool json = sf_argument(arguments, JSON);
    if (!json && paths->count > 1) return sf_show_scoreboard(paths, error);

    sf_record **results = sf_alloc(paths->count, sizeof(sf_record *));
    for (size_t i = 0; !error->status && i < paths->count; i++)
        sf_results_open(paths->items[i], json, &results[i], error);
    if (!error->status && json)
        sf_show_json(results, paths->items, paths->count, error);
    else if (!error->status && sf_show_tables(*results, error))
        sf_error_locate(error, "%s", *paths->items);
    for (size_t i = 0; i < paths->count; i++) sf_record_destroy(results[i]);
    free(results);
    return error->status;
}

const sf_command sf_show_command = {
    .name = "show",
    .operands = "RESULTS.h5...",
    .summary = "Print results, a scoreboard of several, or how far a checkpoint folder is",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {[JSON] = {"json", NULL, "Print JSON instead of tables"}},
    .run = run,
};
