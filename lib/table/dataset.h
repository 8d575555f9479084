/* One HDF5 dataset as columns: what they are called, where they lie in a row, and how to get rows.
 * The caller holds the HDF5 lock. */
#ifndef SF_TABLE_DATASET_H
#define SF_TABLE_DATASET_H

#include "table/cells.h"

enum { SF_MAX_COLUMNS = 100000 };

/* `count` values of one type, side by side, in each element of a dataset: the whole of a plain
 * element, or one member of a compound. */
typedef struct {
    char *name; /* null for a plain element */
    sf_cell_type cell;
    size_t offset, count;
    size_t mask_offset;   /* of booleans that mark missing values, or SF_NOT_FOUND */
    bool is_mask;         /* of another member, and so no column itself */
    const char *obstacle; /* why it cannot be read, or null */
} sf_member;

typedef enum {
    SF_ACCESS_DIRECT, /* pread, from any thread */
    SF_ACCESS_CHUNKS, /* HDF5 fetches raw chunks, and the thread inflates them */
    SF_ACCESS_LIBRARY /* H5Dread */
} sf_access;

typedef struct {
    char *name, *obstacle;
    hid_t id, memory_type, file;
    int rank;
    int64_t row_count;
    size_t width; /* elements in a row */
    size_t element_bytes, row_bytes;
    sf_member *members;
    size_t member_count;
    sf_strings column_names; /* from the attribute `columns`, or empty */

    /* A stored number is missing if it is in `fills`, and else stands for number·scale + shift. */
    double *fills, scale, shift;
    size_t fill_count;
    sf_strings fill_texts;

    sf_access access;
    int descriptor;
    uint64_t stamp; /* of the file that holds it, which a link may have led to */
    size_t file_offset;
    size_t chunk_rows, chunk_width; /* 0 unless it is stored in filtered chunks */
    bool shuffled;
} sf_dataset;

/* Takes over `id`. What makes the dataset unreadable is left in `obstacle`, since that matters only
 * if the job wants its columns. */
sf_dataset sf_dataset_describe(hid_t id, const char *name);
void sf_dataset_clear(sf_dataset *dataset);

#endif
