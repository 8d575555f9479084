/* The rows of a matrix that is stored by columns.
 *
 * The columns that a job uses are read once, in segments of equal size. Each segment is sorted into
 * bands of rows and kept. A band is then gathered from all segments, and sorted by rows. So the
 * time is in proportion to the entries, in whatever order a column has them. Not collective. */
#ifndef SF_TABLE_SPARSE_TRANSPOSITION_H
#define SF_TABLE_SPARSE_TRANSPOSITION_H

#include "table/sparse/arrays.h"

typedef struct sf_transposition sf_transposition;

/* One thread's band, in the form of a matrix that is stored by rows. Starts as {0}. */
typedef struct {
    sf_range rows;
    const int64_t *pointers; /* [rows + 1] */
    sf_sparse_run entries;
    sf_work_buffer unsorted, memory;
} sf_sparse_band;

/* Does no work yet. `arrays` must outlive it. */
sf_transposition *sf_transposition_create(const sf_sparse_arrays *arrays);

/* Accepts null. */
void sf_transposition_destroy(sf_transposition *transposition);

/* Every thread calls this before it loads a band, with the same `used`, [columns]. They share the
 * work, and return once it is all done. */
sf_status sf_transposition_join(sf_transposition *transposition, const bool *used,
                                sf_sparse_place *place, sf_window_workspace *workspace,
                                sf_error *error);

/* Brings the band that holds a row. */
sf_status sf_transposition_load(const sf_transposition *transposition, int64_t row,
                                sf_sparse_band *band, sf_error *error);

void sf_sparse_band_clear(sf_sparse_band *band);

/* An estimate of the memory, with that of one thread. */
size_t sf_transposition_bytes(const sf_sparse_arrays *arrays);

#endif
