#include "store/heap.h"

#include <assert.h>
#include <string.h>

#include "core/memory.h"

/* A collection and each of its objects have a header of this size. */
enum { HEADER_BYTES = 16, ALIGNMENT = 8, SMALLEST_COLLECTION = 4096, VERSION = 1 };

/* Little-endian. Returns the place after it. */
static char *put_number(char *place, uint64_t number, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) place[i] = (char)(number >> 8 * i);
    return place + bytes;
}

/* Returns the place for its data. */
static char *put_object_header(char *place, size_t index, size_t bytes)
{
    place = put_number(place, index, 2);
    place = put_number(place, 0, 6); /* no count of references, and four reserved bytes */
    return put_number(place, bytes, 8);
}

size_t sf_heap_size(sf_heap_texts texts)
{
    size_t bytes = HEADER_BYTES;
    for (size_t i = 0; i < texts.count; i++)
        bytes += HEADER_BYTES + sf_round_up((size_t)texts.lengths[i], ALIGNMENT);
    return sf_max(bytes, SMALLEST_COLLECTION);
}

void sf_heap_encode(sf_heap_texts texts, int64_t address, char *collection, char *references)
{
    static const char signature[] = {'G', 'C', 'O', 'L'};
    assert(texts.count <= SF_HEAP_MOST_TEXTS);
    const size_t bytes = sf_heap_size(texts);
    char *next = mempcpy(collection, signature, sizeof signature);
    next = put_number(next, VERSION, 4);
    next = put_number(next, bytes, 8);
    for (size_t i = 0; i < texts.count; i++) {
        const size_t length = (size_t)texts.lengths[i], index = i + 1;
        next = put_object_header(next, index, length);
        memcpy(next, texts.cells + i * texts.width, length);
        next += sf_round_up(length, ALIGNMENT);
        references = put_number(references, length, 4);
        references = put_number(references, (uint64_t)address, 8);
        references = put_number(references, index, 4);
    }
    /* Object 0 is the free space, and its size includes its header. */
    const size_t left = bytes - (size_t)(next - collection);
    if (left >= HEADER_BYTES) put_object_header(next, 0, left);
}
