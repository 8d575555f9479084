#include "table/source/file.h"

#include "store/driver.h"
#include "store/hdf.h"
#include "table/netcdf3/header.h"

sf_status sf_input_file_open(const char *path, sf_input_file *file, sf_error *error)
{
    /* HDF5 comes first, since each look at a file is slow on a parallel file system. */
    sf_error refusal = {0};
    *file = (sf_input_file){.id = sf_hdf_open(path, &refusal)};
    if (refusal.status == SF_INVALID && sf_is_netcdf3(path))
        file->id = sf_netcdf3_open(path, &file->netcdf3, error);
    else if (refusal.status)
        sf_fail(error, refusal.status, "%s", refusal.message);
    if (file->id < 0) return error->status;
    sf_filters_start();
    const sf_open_file *opened =
        file->netcdf3 ? sf_netcdf3_file(file->netcdf3) : sf_driver_file(file->id);
    file->stamp = sf_file_stamp(&opened->status);
    return error->status;
}

void sf_input_file_close(sf_input_file *file)
{
    sf_hdf_close(file->id);
    sf_netcdf3_close(file->netcdf3);
    *file = (sf_input_file){0};
}
