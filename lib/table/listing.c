#include "table/listing.h"

#include <stdlib.h>

#include "core/buffer.h"
#include "core/log.h"
#include "table/paths.h"

static sf_status expand_section(const sf_strings *items, const char *ignored, bool distinct,
                                sf_strings *paths, sf_strings *locations, sf_error *error)
{
    const size_t first = paths->count;
    if (sf_paths_expand(items, ignored, paths, error)) return error->status;
    sf_paths_locate(paths, locations);
    return distinct ? sf_paths_check_distinct(paths, locations, first, error) : SF_OK;
}

static void note_shared_files(const sf_strings *paths, const sf_strings *locations)
{
    sf_error shared = {0};
    if (sf_paths_check_distinct(paths, locations, 0, &shared))
        sf_log("warning: the models will be scored on rows that they were fitted to: %s",
               shared.message);
}

sf_status sf_table_list_files(const sf_team *team, sf_table_files files, bool distinct,
                              sf_strings *paths, sf_strings *locations, size_t *input_count,
                              sf_error *error)
{
    sf_buffer list = {0};
    if (team->rank == 0) {
        expand_section(files.files, files.ignored, distinct, paths, locations, error);
        *input_count = paths->count;
        if (!error->status && files.validation_files && files.validation_files->count &&
            !expand_section(files.validation_files, files.ignored, distinct, paths, locations,
                            error))
            note_shared_files(paths, locations);
        for (size_t i = 0; i < paths->count; i++) sf_buffer_put_text(&list, paths->items[i]);
    }
    if (sf_team_agree(team, error) == SF_OK) {
        sf_team_broadcast(team, input_count, sizeof *input_count);
        sf_team_broadcast_new(team, (void **)&list.data, &list.size);
        for (const char *next = list.data; team->rank != 0 && next < list.data + list.size;)
            sf_strings_add(paths, sf_buffer_get_text(&next));
    }
    free(list.data);
    return error->status;
}
