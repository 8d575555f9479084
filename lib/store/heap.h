/* Text of variable length as HDF5 stores it. The library writes such text from one process only,
 * and cannot carry on in a file after a kill, so predictions write these bytes themselves.
 *
 * The form is that of "Global Heap" in the HDF5 File Format Specification: a dataset holds
 * references, and the texts lie in collections, which may be anywhere in the file. Addresses and
 * lengths take 8 bytes, as they do by default. Nothing here is collective. */
#ifndef SF_STORE_HEAP_H
#define SF_STORE_HEAP_H

#include <stddef.h>
#include <stdint.h>

enum { SF_HEAP_REFERENCE_BYTES = 16, SF_HEAP_MOST_TEXTS = 65535 };

typedef struct {
    size_t count;          /* up to SF_HEAP_MOST_TEXTS */
    const double *lengths; /* [count] */
    const char *cells;     /* [count][width] */
    size_t width;
} sf_heap_texts;

/* The bytes of one collection of these texts. Their cells are not read. */
size_t sf_heap_size(sf_heap_texts texts);

/* Fills a zeroed `collection` that will lie at `address`, and a reference for each text. */
void sf_heap_encode(sf_heap_texts texts, int64_t address, char *collection, char *references);

#endif
