/* Rows converted to their columns' types, gathered in a bounded amount of memory. */
#ifndef SF_INGEST_BATCH_H
#define SF_INGEST_BATCH_H

#include "ingest/types/forms.h"

typedef struct {
    const sf_csv_column *columns; /* decided */
    size_t column_count;
    const sf_notation *notation; /* settled */
    void **cells;                /* [column_count], as sf_stored_rows has them */
    char *memory;                /* of all the cells */
    sf_buffer texts;             /* of variable length */
    size_t row_count, capacity;
} sf_batch;

/* Keeps both pointers. It will never be given more than `most_rows` rows at once. */
sf_batch sf_batch_create(const sf_csv_column *columns, size_t count, const sf_notation *notation,
                         uint64_t most_rows);
void sf_batch_destroy(sf_batch *batch);

/* An empty batch has room for up to `capacity` rows. */
bool sf_batch_has_room(const sf_batch *batch, size_t row_count);

/* These fill in column c of the rows after the last, and leave `row_count` to the caller. They
 * return false if a cell does not fit, which cannot be for one that the column has observed. */
bool sf_batch_put_cell(sf_batch *batch, size_t c, sf_csv_cell cell);
bool sf_batch_put_cells(sf_batch *batch, size_t c, sf_cell_reader *reader);

/* Empties the batch. Its rows are valid until it gets new ones. */
sf_stored_rows sf_batch_take(sf_batch *batch);

#endif
