/* Rows converted to their columns' types, gathered in a bounded amount of memory. */
#ifndef SF_INGEST_BATCH_H
#define SF_INGEST_BATCH_H

#include "ingest/types/column.h"

typedef struct {
    const char *text;
    bool bare; /* it had no quotes */
} sf_csv_cell;

typedef struct {
    const sf_csv_column *columns; /* decided */
    size_t column_count;
    const sf_notation *notation; /* settled */
    void **cells;                /* [column_count], as sf_writer_append takes them */
    size_t row_count, capacity;
    size_t text_bytes; /* held by strings of variable length */
} sf_batch;

/* Keeps both pointers. */
sf_batch sf_batch_create(const sf_csv_column *columns, size_t count, const sf_notation *notation);
void sf_batch_destroy(sf_batch *batch);

/* Adds a row, given a cell for each column, to a batch that is not full. Returns false if a cell
 * does not fit its column, which cannot be for a cell that the column has observed. */
bool sf_batch_add(sf_batch *batch, const sf_csv_cell *row);

bool sf_batch_is_full(const sf_batch *batch);
void sf_batch_empty(sf_batch *batch);

#endif
