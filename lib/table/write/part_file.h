/* One partition while it is written. HDF5 lays the file out, and threads then write its cells
 * straight into it. Nothing here is collective. */
#ifndef SF_TABLE_WRITE_PART_FILE_H
#define SF_TABLE_WRITE_PART_FILE_H

#include "core/error.h"
#include "table/write/stored.h"

typedef struct sf_part_file sf_part_file;

/* Call it within `omp critical(hdf5)`; the others enter that themselves. Messages call the file
 * `name`. `table` must outlive the result, which must be closed whatever the outcome. */
sf_part_file *sf_part_file_create(const char *path, const char *name, const sf_stored_table *table,
                                  uint64_t row_count, sf_error *error);

/* Writes `count` of the rows, from `first` on, at the file's row `place`. Threads may call it at
 * once. */
sf_status sf_part_file_put(sf_part_file *file, uint64_t place, sf_stored_rows rows, size_t first,
                           size_t count, sf_error *error);

/* Brings the file to the disk, unless `error` holds a failure. Accepts null. */
sf_status sf_part_file_close(sf_part_file *file, sf_error *error);

#endif
