/* A compressed sparse matrix as a dataset. It has no window: its rows are read as entries. */
#ifndef SF_TABLE_SPARSE_MATRIX_H
#define SF_TABLE_SPARSE_MATRIX_H

#include "table/dataset/elements.h"
#include "table/sparse/entries.h"

/* The places in its file that are read in turns. */
enum { SF_SPARSE_LANES = 3 };

typedef struct {
    int64_t row_count, column_count;
    bool by_columns; /* CSC, and not CSR */
} sf_sparse_shape;

/* The caller holds the HDF5 lock. `group` has data, indices and indptr, and its path begins their
 * names in messages. The cells are float32 if the data is, and else float64. */
sf_dataset sf_sparse_open(hid_t group, const char *name, sf_sparse_shape shape);

bool sf_dataset_is_sparse(const sf_dataset *dataset);

/* One thread's reading of one matrix. These take the HDF5 lock themselves. */
typedef struct sf_sparse_cursor sf_sparse_cursor;

/* It reads no column until it is told to. */
sf_sparse_cursor *sf_sparse_cursor_create(const sf_dataset *dataset);

/* Accepts null. */
void sf_sparse_cursor_destroy(sf_sparse_cursor *cursor);

/* Before the first reading. All cursors of a matrix must say of the same columns that the job uses
 * them. The entries of those that this one then selects get the number `as`. */
void sf_sparse_cursor_use(sf_sparse_cursor *cursor, size_t column);
void sf_sparse_cursor_select(sf_sparse_cursor *cursor, size_t column, uint32_t as);

/* Appends the selected entries of `count` rows from `first` on, which get the numbers from `at` on.
 * Several entries for one cell are added up, as in SciPy. The caller names the file. */
sf_status sf_sparse_read(sf_sparse_cursor *cursor, sf_window_workspace *workspace, int64_t first,
                         size_t count, uint32_t at, sf_sparse_entries *entries, sf_error *error);

#endif
