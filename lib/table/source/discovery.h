/* Finds the table that a file is about, among its groups of metadata. Not collective. */
#ifndef SF_TABLE_SOURCE_DISCOVERY_H
#define SF_TABLE_SOURCE_DISCOVERY_H

#include "core/text.h"

/* Starts as {0}. */
typedef struct {
    char *path;           /* a glob if numbered groups are alike; null if the file has no table */
    char *first_group;    /* that the path stands for */
    sf_strings subgroups; /* whose columns are as long as the table's, by their paths from it */
    sf_strings others;    /* the paths of the other tables */
} sf_discovery;

/* Chooses the table with the most cells, among those that have the column `wanted` if any has.
 * Groups that are named as metadata come last. `wanted` may be null. */
sf_status sf_discover_table(const char *file, const char *wanted, sf_discovery *found,
                            sf_error *error);

void sf_discovery_clear(sf_discovery *found);

#endif
