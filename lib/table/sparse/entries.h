/* The stored values of some rows of sparse matrices. */
#ifndef SF_TABLE_SPARSE_ENTRIES_H
#define SF_TABLE_SPARSE_ENTRIES_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    double value; /* it may be 0, but not −0 */
    uint32_t column, row;
} sf_sparse_entry;

/* No cell has two entries, and those of a column are in the order of their rows. Starts as {0}. */
typedef struct {
    sf_sparse_entry *items;
    size_t count, capacity;
} sf_sparse_entries;

#endif
