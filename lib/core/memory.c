#include "core/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/error.h"

enum { CACHE_LINE = 64, SMALL_PAGE = 4 << 10, HUGE_PAGE = 2 << 20, MANY_PAGES = 8 };

static _Noreturn void out_of_memory(void)
{
    fputs("shardfit: out of memory; give the job more memory or more nodes\n", stderr);
    _Exit(SF_FAILED);
}

static size_t byte_count(size_t count, size_t size)
{
    if (size > 0 && count > (size_t)PTRDIFF_MAX / size) out_of_memory();
    return sf_max(count * size, 1);
}

void *sf_allocated(void *pointer)
{
    if (!pointer) out_of_memory();
    return pointer;
}

void *sf_alloc(size_t count, size_t size)
{
    return sf_allocated(calloc(byte_count(count, size), 1));
}

void *sf_alloc_aligned(size_t count, size_t size)
{
    const size_t bytes = sf_round_up(byte_count(count, size), CACHE_LINE);
    /* Clearing touches every page, and huge ones are far quicker to touch. */
    void *items = bytes / HUGE_PAGE >= MANY_PAGES ? sf_alloc_pages(bytes)
                                                  : sf_allocated(aligned_alloc(CACHE_LINE, bytes));
    return memset(items, 0, bytes);
}

void *sf_alloc_pages(size_t bytes)
{
    /* Clearing a huge page for a small array would take longer than a small job's work. */
    const size_t page = bytes < HUGE_PAGE / 2 ? SMALL_PAGE : HUGE_PAGE;
    bytes = sf_round_up(byte_count(bytes, 1), page);
    void *pages = sf_allocated(aligned_alloc(page, bytes));
    if (page == HUGE_PAGE)
        (void)madvise(pages, bytes, MADV_HUGEPAGE); /* a hint: refusal costs only speed */
    return pages;
}

void *sf_alloc_dense(size_t count, size_t size)
{
    const size_t bytes = byte_count(count, size);
    char *items = sf_alloc(bytes, 1);
    const size_t skipped = -(uintptr_t)items % HUGE_PAGE;
    if (bytes >= skipped + HUGE_PAGE)
        (void)madvise(items + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return items;
}

void *sf_copy(const void *items, size_t count, size_t size)
{
    void *copy = sf_resize(NULL, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void *sf_resize(void *items, size_t count, size_t size)
{
    return sf_allocated(realloc(items, byte_count(count, size)));
}

void *sf_grow(void *items, size_t count, size_t size)
{
    const int full = (count & (count - 1)) == 0;
    return full ? sf_resize(items, sf_max(2 * count, 1), size) : items;
}
