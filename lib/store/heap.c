#include "store/heap.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

#include "core/memory.h"

enum { ALIGNMENT = 8, VERSION = 1 };

static const char signature[] = {'G', 'C', 'O', 'L'};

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
    size_t bytes = SF_HEAP_HEADER_BYTES;
    for (size_t i = 0; i < texts.count; i++)
        bytes += SF_HEAP_HEADER_BYTES + sf_round_up((size_t)texts.lengths[i], ALIGNMENT);
    return sf_max(bytes, SF_HEAP_SMALLEST_COLLECTION);
}

void sf_heap_encode(sf_heap_texts texts, int64_t address, char *collection, char *references)
{
    assert(texts.count <= SF_HEAP_MOST_TEXTS);
    const size_t bytes = sf_heap_size(texts);
    char *next = mempcpy(collection, signature, sizeof signature);
    next = put_number(next, VERSION, 4);
    next = put_number(next, bytes, 8);
    for (size_t i = 0; i < texts.count; i++) {
        const size_t length = (size_t)texts.lengths[i], index = i + 1;
        next = put_object_header(next, index, length);
        memcpy(next, texts.cells + (texts.starts ? texts.starts[i] : i * texts.width), length);
        next += sf_round_up(length, ALIGNMENT);
        references = put_number(references, length, 4);
        references = put_number(references, (uint64_t)address, 8);
        references = put_number(references, index, 4);
    }
    /* Object 0 is the free space, and its size includes its header. */
    const size_t left = bytes - (size_t)(next - collection);
    if (left >= SF_HEAP_HEADER_BYTES) put_object_header(next, 0, left);
}

size_t sf_heap_collection_bytes(const char *header)
{
    const size_t bytes = sf_heap_object_bytes(header + SF_HEAP_HEADER_BYTES);
    const bool known =
        memcmp(header, signature, sizeof signature) == 0 && header[sizeof signature] == VERSION;
    return known && bytes >= SF_HEAP_HEADER_BYTES ? bytes : 0;
}

size_t sf_heap_index(const char *collection, size_t bytes, size_t *starts)
{
    size_t count = 0;
    for (size_t start = 2 * (size_t)SF_HEAP_HEADER_BYTES; start <= bytes;) {
        uint16_t index;
        memcpy(&index, collection + start - SF_HEAP_HEADER_BYTES, sizeof index);
        const size_t size = sf_heap_object_bytes(collection + start);
        if (index == 0 || size > bytes - start) break; /* the free space comes last */
        for (; count < index; count++) starts[count] = 0;
        starts[index] = start;
        count = sf_max(count, (size_t)index + 1);
        start += sf_round_up(size, ALIGNMENT) + SF_HEAP_HEADER_BYTES;
    }
    return count;
}
