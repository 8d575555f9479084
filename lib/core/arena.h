/* Many arrays that are freed together, packed into huge pages. One thread uses an arena at a time.
 */
#ifndef SF_CORE_ARENA_H
#define SF_CORE_ARENA_H

#include <stddef.h>

/* The memory that an arena may hold beyond its arrays: the rest of a huge page. */
enum { SF_ARENA_SLACK = 2 << 20 };

/* Starts as {0}. */
typedef struct {
    char **chunks;
    size_t chunk_count, used, capacity;
} sf_arena;

/* Uninitialised, and aligned to a cache line. */
void *sf_arena_alloc(sf_arena *arena, size_t count, size_t size);

void sf_arena_clear(sf_arena *arena);

#endif
