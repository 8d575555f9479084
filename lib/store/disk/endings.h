/* The endings by which people and programs tell a file's format. Nothing here is collective. */
#ifndef SF_STORE_DISK_ENDINGS_H
#define SF_STORE_DISK_ENDINGS_H

#include <stdbool.h>

#include "core/error.h"

typedef enum { SF_HDF5, SF_HTML, SF_JSON, SF_CSV, SF_NETCDF, SF_C_SOURCE } sf_file_format;

/* Whether the ending of `path`, in any letter case, names that format. */
bool sf_ending_names(const char *path, sf_file_format format);

/* Refuses an output whose ending, in any letter case, names another format than the one that it
 * would get. An ending that names none, such as .out, will do for all. */
sf_status sf_ending_check(const char *path, sf_file_format format, sf_error *error);

#endif
