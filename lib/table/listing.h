/* From the files, folders and globs of a job to the partitions of its table. */
#ifndef SF_TABLE_LISTING_H
#define SF_TABLE_LISTING_H

#include "table/table.h"

/* Collective. Sets the table's paths and its input_count. One rank lists the folders, so all see
 * the same files. */
sf_status sf_table_list_files(const sf_team *team, sf_table_files files, sf_table *table,
                              sf_error *error);

#endif
