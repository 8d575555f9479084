/* Help with a wrong `path`. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_SOURCE_SEARCH_H
#define SF_TABLE_SOURCE_SEARCH_H

#include <hdf5.h>

#include "core/error.h"

/* Fails, with a list of the tables that the file does hold. */
sf_status sf_refuse_path(hid_t file, const char *path, sf_error *error);

#endif
