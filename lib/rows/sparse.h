/* The part of a reader that reads sparse matrices into a tile. Not collective. */
#ifndef SF_ROWS_SPARSE_H
#define SF_ROWS_SPARSE_H

#include "rows/tile.h"
#include "table/dataset/elements.h"

typedef struct sf_sparse_reader sf_sparse_reader;

/* Both arrays are [width], and must outlive it. The `wanted` columns of matrices give entries, and
 * those among them that are `dense` also fill their place in the tile. Null for a source without
 * such a matrix. */
sf_sparse_reader *sf_sparse_reader_create(const sf_schema *schema, const sf_source *source,
                                          const bool *wanted, const bool *dense);

/* Accepts null. */
void sf_sparse_reader_destroy(sf_sparse_reader *reader);

/* Reads `count` rows of the source from `first` on to the tile from its row `at`. Columns that are
 * is_sparse are then finished, and the others of a matrix are left to be decoded. With `row_keys`,
 * [tile rows], it adds the digest of the finished ones, which is that of the same cells in a dense
 * matrix. The caller names the file. */
sf_status sf_sparse_reader_read(sf_sparse_reader *reader, sf_window_workspace *workspace,
                                sf_row first, size_t at, size_t count, sf_tile *tile,
                                const uint64_t *row_keys, uint64_t *digest, sf_error *error);

/* By which the hash of a column's cells is multiplied, given its place among the stored columns. */
uint64_t sf_column_key(size_t ordinal);

#endif
