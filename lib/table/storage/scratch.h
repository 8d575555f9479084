/* A buffer that is used again and again, and grows to the largest need. */
#ifndef SF_TABLE_STORAGE_SCRATCH_H
#define SF_TABLE_STORAGE_SCRATCH_H

#include <stdlib.h>

#include "core/memory.h"

/* Starts as {0}; free `data` afterwards. */
typedef struct {
    char *data;
    size_t capacity;
} sf_scratch;

/* Aligned to a cache line, and not cleared. What it held is lost if it has to grow. */
static inline char *sf_scratch_reserve(sf_scratch *scratch, size_t bytes)
{
    enum { CACHE_LINE = 64 };
    if (bytes > scratch->capacity || !scratch->data) {
        free(scratch->data);
        scratch->capacity = sf_round_up(bytes + 1, CACHE_LINE);
        scratch->data = sf_allocated(aligned_alloc(CACHE_LINE, scratch->capacity));
    }
    return scratch->data;
}

#endif
