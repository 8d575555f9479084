/* Grouped results as a netCDF file, with a dimension for each key. Not collective. */
#ifndef SF_EXPORT_NETCDF_H
#define SF_EXPORT_NETCDF_H

#include "store/record.h"

/* Creates the file at `path`. */
sf_status sf_export_groups(const sf_record *results, const char *path, sf_error *error);

#endif
