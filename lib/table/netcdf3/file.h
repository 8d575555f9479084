/* A netCDF-3 file, opened as if it were netCDF-4.
 *
 * Its header becomes an HDF5 file in memory, whose datasets have the variables' shapes, types and
 * attributes but no cells. So whatever reads the conventions of netCDF-4 serves both. The cells are
 * read straight from the file, by all threads at once. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_NETCDF3_FILE_H
#define SF_TABLE_NETCDF3_FILE_H

#include "table/dataset/dataset.h"

/* An attribute of the root group, which only the file in memory has. */
#define SF_NETCDF3_MARK "_netcdf3_header"

typedef struct sf_netcdf3 sf_netcdf3;

/* Returns the HDF5 file, for the caller to close, or a negative id. Close `*opened` whatever the
 * outcome, and after all of its datasets. */
hid_t sf_netcdf3_open(const char *path, sf_netcdf3 **opened, sf_error *error);

/* Accepts null. */
void sf_netcdf3_close(sf_netcdf3 *file);

const sf_open_file *sf_netcdf3_file(const sf_netcdf3 *file);

/* Gives its cells to a dataset of that HDF5 file, which has just been described. */
void sf_netcdf3_attach(const sf_netcdf3 *file, sf_dataset *dataset);

#endif
