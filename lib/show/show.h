/* Results on standard output, for people or as JSON. Nothing here is collective. */
#ifndef SF_SHOW_SHOW_H
#define SF_SHOW_SHOW_H

#include "store/record.h"

/* A table for each stage that the results hold. */
sf_status sf_show_tables(const sf_record *results, sf_error *error);

/* One row for each of `count` results. */
void sf_show_scoreboard(sf_record *const *results, char *const *paths, size_t count);

/* An object with the file's groups and datasets, but for the trees' nodes and bins; for several
 * files, an array of them. Numbers that are not finite are null. */
void sf_show_json(sf_record *const *results, char *const *paths, size_t count);

#endif
