/* Writes netCDF-4, which is HDF5 with a dimension scale for each coordinate. Not collective. */
#ifndef SF_STORE_NETCDF_H
#define SF_STORE_NETCDF_H

#include <hdf5.h>

#include "store/record.h"

/* Doubles, integers or texts. An attribute that is null or empty is left out. */
typedef struct {
    const char *name;
    sf_record_kind kind;
    const void *values;
    const char *long_name, *units, *calendar, *comment;
    bool is_float32; /* the doubles are stored as such */
} sf_netcdf_variable;

/* `text` as a name that netCDF allows, for the caller to free. */
char *sf_netcdf_name(const char *text);

/* Whether the file at `path` was made here. */
bool sf_netcdf_is_own(const char *path);

/* Returns a negative id if it cannot. Close the file with sf_netcdf_close whatever the outcome. */
hid_t sf_netcdf_create(const char *path, sf_error *error);
sf_status sf_netcdf_close(hid_t file, sf_error *error);

/* A dimension of `length`, which is above 0, and the coordinate of the same name. */
sf_status sf_netcdf_put_dimension(hid_t file, const sf_netcdf_variable *coordinate, size_t length,
                                  sf_error *error);

/* The dimensions are in the file already. */
sf_status sf_netcdf_put_variable(hid_t file, const sf_netcdf_variable *variable,
                                 const sf_strings *dimensions, sf_error *error);

#endif
