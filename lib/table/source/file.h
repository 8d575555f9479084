/* The file of a partition, in any format that is read. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_SOURCE_FILE_H
#define SF_TABLE_SOURCE_FILE_H

#include "table/netcdf3/file.h"

typedef struct {
    hid_t id;
    sf_netcdf3 *netcdf3; /* or null */
    uint64_t stamp;      /* see sf_file_stamp */
} sf_input_file;

/* Close it whatever the outcome, and after all of its datasets. */
sf_status sf_input_file_open(const char *path, sf_input_file *file, sf_error *error);
void sf_input_file_close(sf_input_file *file);

#endif
