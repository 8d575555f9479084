#include "show/show.h"

#include <stdlib.h>

#include "command.h"
#include "core/grid.h"
#include "core/memory.h"
#include "store/archive.h"
#include "store/checkpoints.h"
#include "store/files.h"

enum { JSON };

/* Of a job's state, only the words on how far it is are for people. */
static sf_status read_checkpoint(const char *folder, sf_record **record, sf_error *error)
{
    char *path;
    if (sf_checkpoints_load(NULL, folder, record, &path, error) == SF_OK && !*record)
        sf_fail(error, SF_INVALID, "the folder %s holds no checkpoint", folder);
    free(path);
    if (!*record) return error->status;
    sf_record *state = sf_record_take(*record, "state");
    sf_record_put_text(*record, "unfinished", sf_record_text(state, "activity", error));
    sf_record_destroy(state);
    return error->status;
}

static sf_status show_one(const sf_record *record, const char *path, sf_error *error)
{
    if (sf_record_find(record, "unfinished"))
        sf_print_line("The job is unfinished. At its last checkpoint: %s",
                      sf_record_text(record, "unfinished", error));
    sf_show_tables(record, error);
    return sf_error_locate(error, "%s", path);
}

static sf_status run(const sf_arguments *arguments, sf_error *error)
{
    const sf_strings *paths = &arguments->operands;
    sf_record **records = sf_alloc(paths->count, sizeof(sf_record *));
    for (size_t i = 0; !error->status && i < paths->count; i++) {
        if (sf_path_is_folder(paths->items[i]))
            read_checkpoint(paths->items[i], &records[i], error);
        else
            sf_archive_read(NULL, paths->items[i], SF_RESULTS, &records[i], error);
    }
    if (!error->status) {
        if (sf_argument(arguments, JSON))
            sf_show_json(records, paths->items, paths->count);
        else if (paths->count > 1)
            sf_show_scoreboard(records, paths->items, paths->count);
        else
            show_one(*records, *paths->items, error);
    }
    for (size_t i = 0; i < paths->count; i++) sf_record_destroy(records[i]);
    free(records);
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
