/* A buffer that is used again and again, and grows to the largest need. */
#ifndef SF_TABLE_STORAGE_WORK_BUFFER_H
#define SF_TABLE_STORAGE_WORK_BUFFER_H

#include <stdlib.h>

#include "core/memory.h"

/* Starts as {0}; free `data` afterwards. */
typedef struct {
    char *data;
    size_t capacity;
} sf_work_buffer;

/* Aligned to a cache line, and not cleared. What it held is lost if it has to grow. */
static inline char *sf_work_buffer_reserve(sf_work_buffer *buffer, size_t bytes)
{
    enum { CACHE_LINE = 64 };
    if (bytes > buffer->capacity || !buffer->data) {
        free(buffer->data);
        buffer->capacity = sf_round_up(bytes + 1, CACHE_LINE);
        buffer->data = sf_allocated(aligned_alloc(CACHE_LINE, buffer->capacity));
    }
    return buffer->data;
}

#endif
