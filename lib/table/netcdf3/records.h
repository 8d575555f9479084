/* Reads the cells of a variable of netCDF-3, on any thread. */
#ifndef SF_TABLE_NETCDF3_RECORDS_H
#define SF_TABLE_NETCDF3_RECORDS_H

#include "table/dataset/dataset.h"
#include "table/netcdf3/header.h"

/* Gives the dataset an assembler. The variable and the file must outlive it. The caller holds the
 * HDF5 lock. */
void sf_netcdf3_assemble(sf_dataset *dataset, const sf_netcdf3_variable *variable,
                         const sf_open_file *file);

#endif
