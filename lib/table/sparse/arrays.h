/* The three arrays of a compressed sparse matrix, as SciPy has them. Line i, which is a row or a
 * column, has the entries from pointers[i] up to pointers[i + 1], and each entry has a value and an
 * index across the lines. */
#ifndef SF_TABLE_SPARSE_ARRAYS_H
#define SF_TABLE_SPARSE_ARRAYS_H

#include "core/ranges.h"
#include "table/dataset/window.h"

enum { SF_SPARSE_RUN = 8192 };

typedef struct {
    sf_dataset values, indices, pointers;
    int64_t line_count, index_count; /* the second is below 2³² */
} sf_sparse_arrays;

/* Some consecutive entries. */
typedef struct {
    const uint32_t *indices;
    const double *values;
    size_t count;
} sf_sparse_run;

/* One thread's place in the arrays. Starts as {0}. */
typedef struct {
    sf_window values, indices, pointers;
    uint32_t run_indices[SF_SPARSE_RUN];
    double run_values[SF_SPARSE_RUN];
} sf_sparse_place;

/* These two take the HDF5 lock themselves, and refuse what no sound matrix holds. Their messages
 * name the dataset. */

/* Fills pointers[count + 1], for the lines from `first` on. */
sf_status sf_sparse_read_pointers(const sf_sparse_arrays *arrays, sf_sparse_place *place,
                                  sf_window_workspace *workspace, int64_t first, size_t count,
                                  int64_t *pointers, sf_error *error);

/* The first of these entries, up to SF_SPARSE_RUN; valid until the next call. None on failure. */
sf_sparse_run sf_sparse_read_run(const sf_sparse_arrays *arrays, sf_sparse_place *place,
                                 sf_window_workspace *workspace, sf_range entries, sf_error *error);

void sf_sparse_place_clear(sf_sparse_place *place);

#endif
