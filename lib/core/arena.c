#include "core/arena.h"

#include <stdbool.h>
#include <stdlib.h>

#include "core/memory.h"

enum { CACHE_LINE = 64, FIRST_CHUNK = 512 << 10, SECOND_CHUNK = 2 << 20, LARGEST_CHUNK = 64 << 20 };

void *sf_arena_alloc(sf_arena *arena, size_t count, size_t size)
{
    const size_t bytes = sf_round_up(sf_max(count * size, 1), CACHE_LINE);
    if (arena->used + bytes > arena->capacity) {
        const size_t usual = sf_min(sf_max(2 * arena->capacity, SECOND_CHUNK), LARGEST_CHUNK);
        const bool is_small = arena->chunk_count == 0 && bytes <= FIRST_CHUNK;
        arena->capacity = is_small ? FIRST_CHUNK : sf_max(usual, bytes);
        arena->chunks = sf_grow(arena->chunks, arena->chunk_count, sizeof *arena->chunks);
        arena->chunks[arena->chunk_count++] = sf_alloc_pages(arena->capacity);
        arena->used = 0;
    }
    void *array = arena->chunks[arena->chunk_count - 1] + arena->used;
    arena->used += bytes;
    return array;
}

void sf_arena_clear(sf_arena *arena)
{
    for (size_t i = 0; i < arena->chunk_count; i++) free(arena->chunks[i]);
    free(arena->chunks);
    *arena = (sf_arena){0};
}
