/* Groups inside a partition: those that hold some of a table's columns, and those that a glob makes
 * into tables of their own. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_SOURCE_SUBGROUPS_H
#define SF_TABLE_SOURCE_SUBGROUPS_H

#include "table/foreign/conventions.h"
#include "table/source/request.h"

enum { SF_MAX_GROUPS = 100000 };

/* Whether a path has wildcards. */
bool sf_path_is_glob(const char *path);

/* Adds the paths of the groups that a glob matches, in natural order; or, if it matches none, those
 * of the datasets. A part that is the very name of a link is no glob. */
sf_status sf_subgroups_match(hid_t file, const char *pattern, sf_strings *paths, sf_error *error);

/* Adds the datasets of each group in which the request names a column, as in canopy/height. Their
 * columns are named by their paths from the table's group. */
sf_status sf_subgroups_add(hid_t file, const sf_source_request *request, sf_layout *layout,
                           sf_error *error);

#endif
