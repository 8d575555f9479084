/* From the files, folders and globs of a job to the partitions of its table. */
#ifndef SF_TABLE_LISTING_H
#define SF_TABLE_LISTING_H

#include "core/text.h"
#include "runtime/team.h"

typedef struct {
    const sf_strings *files, *validation_files; /* see sf_paths_expand; the second may be null */
    const char *ignored;
} sf_table_files;

/* Collective. Adds the files of the input to `paths`, counts them, and adds the validation files.
 * One rank lists the folders, so all see the same files; only rank 0 gets their `locations` (see
 * sf_paths_locate). If they must be `distinct`, a file that a section has twice is refused. */
sf_status sf_table_list_files(const sf_team *team, sf_table_files files, bool distinct,
                              sf_strings *paths, sf_strings *locations, size_t *input_count,
                              sf_error *error);

#endif
