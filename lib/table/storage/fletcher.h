/* HDF5's Fletcher32 checksum of a chunk. */
#ifndef SF_TABLE_STORAGE_FLETCHER_H
#define SF_TABLE_STORAGE_FLETCHER_H

#include <stdbool.h>
#include <stddef.h>

enum { SF_FLETCHER_BYTES = 4 };

/* Whether the bytes end in the checksum of those before it. */
bool sf_fletcher_matches(const char *data, size_t bytes);

#endif
