/* Allocation that never returns null. Release everything with free().
 *
 * When memory runs out the process says so and exits with status 1, which makes the launcher end
 * the other ranks. That is safe because a job may be killed at any moment. */
#ifndef SF_CORE_MEMORY_H
#define SF_CORE_MEMORY_H

#include <stddef.h>

#define SF_COUNT(array) (sizeof(array) / sizeof(array)[0])

/* Zeroed. */
void *sf_alloc(size_t count, size_t size) __attribute__((returns_nonnull));

/* Zeroed, and aligned to a cache line. */
void *sf_alloc_aligned(size_t count, size_t size) __attribute__((returns_nonnull));

/* Zeroed, for an array that will all be used. A large one gets huge pages, which are far quicker to
 * touch for the first time. */
void *sf_alloc_dense(size_t count, size_t size) __attribute__((returns_nonnull));

/* Uninitialised and untouched, in huge pages where the system has them. */
void *sf_alloc_pages(size_t bytes) __attribute__((returns_nonnull));

void *sf_copy(const void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Added items are uninitialised. */
void *sf_resize(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Makes room for one more item in an array of `count` that has only ever grown by this call. */
void *sf_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Returns `pointer`, the result of a library's own allocation, unless it is null. */
void *sf_allocated(void *pointer) __attribute__((returns_nonnull));

static inline size_t sf_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t sf_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t sf_round_up(size_t count, size_t multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}

#endif
