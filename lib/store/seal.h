/* A checksum of all of a file's bytes, in a line at its end that HDF5 ignores. Not collective. */
#ifndef SF_STORE_SEAL_H
#define SF_STORE_SEAL_H

#include <stdbool.h>

#include "core/error.h"

sf_status sf_seal_add(const char *path, sf_error *error);

/* Sets `*whole` unless the file cannot be read. */
sf_status sf_seal_check(const char *path, bool *whole, sf_error *error);

#endif
