/* Keeps runs of bytes: the first ones in memory, and the rest in a scratch file under $TMPDIR.
 * Not collective; threads may add at once, and afterwards read at once. */
#ifndef SF_TABLE_SPARSE_SEGMENTS_H
#define SF_TABLE_SPARSE_SEGMENTS_H

#include "core/error.h"

typedef struct sf_segments sf_segments;

sf_segments *sf_segments_create(size_t count, size_t memory_bytes);

/* Accepts null. */
void sf_segments_destroy(sf_segments *segments);

/* Takes over `data`. */
sf_status sf_segments_put(sf_segments *segments, size_t index, void *data, size_t bytes,
                          sf_error *error);

/* Copies a part of one. */
sf_status sf_segments_get(const sf_segments *segments, size_t index, size_t offset, void *data,
                          size_t bytes, sf_error *error);

#endif
