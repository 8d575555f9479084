/* Text of variable length as HDF5 stores it. The library writes such text from one process only,
 * and cannot carry on in a file after a kill, so predictions and imports write these bytes
 * themselves. It also reads on one thread only, so tables read them.
 *
 * The form is that of "Global Heap" in the HDF5 File Format Specification: a dataset holds
 * references, and the texts lie in collections, which may be anywhere in the file. Addresses and
 * lengths take 8 bytes, as they do by default. Nothing here is collective. */
#ifndef SF_STORE_HEAP_H
#define SF_STORE_HEAP_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    SF_HEAP_REFERENCE_BYTES = 16,
    SF_HEAP_HEADER_BYTES = 16, /* of a collection, and of each of its objects */
    SF_HEAP_SMALLEST_COLLECTION = 4096,
    SF_HEAP_MOST_TEXTS = 65535
};

typedef struct {
    size_t count;          /* up to SF_HEAP_MOST_TEXTS */
    const double *lengths; /* [count] */
    const char *cells;     /* [count][width] */
    size_t width;
    const size_t *starts; /* [count] in `cells`, if the texts do not lie in rows; or null */
} sf_heap_texts;

/* The bytes of one collection of these texts. Their cells are not read. */
size_t sf_heap_size(sf_heap_texts texts);

/* Fills a zeroed `collection` that will lie at `address`, and a reference for each text. */
void sf_heap_encode(sf_heap_texts texts, int64_t address, char *collection, char *references);

/* Reading. Whatever the bytes, none outside those that are named is touched. */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the heap's numbers are read as they are");

typedef struct {
    uint32_t length, index;
    uint64_t address; /* of the collection, or 0 for no text */
} sf_heap_reference;

static inline sf_heap_reference sf_heap_decode_reference(const char *stored)
{
    sf_heap_reference reference;
    memcpy(&reference.length, stored, 4);
    memcpy(&reference.address, stored + 4, 8);
    memcpy(&reference.index, stored + 12, 4);
    return reference;
}

/* From a collection's header; 0 if it is none. */
size_t sf_heap_collection_bytes(const char *header);

/* Fills starts[SF_HEAP_MOST_TEXTS + 1] up to the count that it returns, with where the data of each
 * object begins, or 0 for an index that has none. Objects that do not fit the collection are left
 * out. */
size_t sf_heap_index(const char *collection, size_t bytes, size_t *starts);

/* Of the object whose data begins here. */
static inline size_t sf_heap_object_bytes(const char *data)
{
    uint64_t bytes;
    memcpy(&bytes, data - sizeof bytes, sizeof bytes);
    return bytes;
}

#endif
