/* The opening of a table's subtables, for their examination and for readers. Not collective; the
 * caller holds the HDF5 lock. */
#ifndef SF_TABLE_SUBTABLES_H
#define SF_TABLE_SUBTABLES_H

#include "table/table.h"

/* The paths of the tables in a file: `pattern` itself, or those that it matches as a glob. */
sf_status sf_subtable_list_groups(const char *file, const char *pattern, sf_strings *groups,
                                  sf_error *error);

/* Opens a subtable of a table whose schema is chosen. Finds the schema's stored columns in it, and
 * gives their length and their stamp. Close the source whatever the outcome. */
sf_status sf_subtable_open(const sf_table *table, const sf_subtable *subtable, sf_source **source,
                           sf_row *row_count, uint64_t *stamp, sf_error *error);

/* The length of the schema's first stored column, which the source has. */
sf_row sf_subtable_length(const sf_schema *schema, const sf_source *source);

#endif
