/* Runs of regular rows, which are cut into cells many bytes at a time and read a column at a time.
 *
 * A regular row has the expected number of cells, has quotes only around whole cells, and ends in a
 * line feed. It gives the same cells as csv/records.h, which reads all other lines. */
#ifndef SF_INGEST_CSV_BLOCKS_H
#define SF_INGEST_CSV_BLOCKS_H

#include "ingest/csv/records.h"
#include "kernels/kernels.h"

/* The rows whose cells of one column are handled together. */
enum { SF_CSV_TILE_ROWS = 500 };

typedef struct {
    const sf_kernels *kernels;
    char separator, quote;
    size_t cell_count; /* of each row */
    size_t window;     /* the bytes to look at next */
    size_t capacity;   /* the bytes that the arrays have room for */

    char *text;
    sf_csv_marks marks;
    size_t row_count;
} sf_csv_block;

/* Some rows' cells of one column, without quotes or surrounding blanks. They do not end in zeros,
 * and SF_STREAM_SLACK bytes around each may be read. */
typedef struct {
    sf_spans spans;
    uint32_t starts[SF_CSV_TILE_ROWS], lengths[SF_CSV_TILE_ROWS];
    bool quoted[SF_CSV_TILE_ROWS];
} sf_csv_cells;

sf_csv_block sf_csv_block_create(const sf_kernels *kernels, const sf_csv_syntax *syntax,
                                 size_t cell_count);
void sf_csv_block_destroy(sf_csv_block *block);

/* Finds the regular rows, if any, at the start of the unread text. Those that start `most` bytes
 * on or later are left out. The block is valid until the stream is filled. */
void sf_csv_block_cut(sf_csv_block *block, sf_stream *stream, uint64_t most);

/* Keeps the first rows alone, and passes over them in the stream. Returns their number of lines. */
uint64_t sf_csv_block_take(sf_csv_block *block, size_t row_count, sf_stream *stream);

/* The lines of the rows from `first` on, given that of the first. `lines` is [count + 1]. */
void sf_csv_block_lines(const sf_csv_block *block, size_t first, size_t count, uint64_t *lines);

/* One cell, whose doubled quotes stay doubled. */
const char *sf_csv_block_peek(const sf_csv_block *block, size_t row, size_t column, size_t *length);

/* Undoes doubled quotes in place, so no cell may be fetched twice. */
void sf_csv_block_fetch(const sf_csv_block *block, size_t first, size_t count, size_t column,
                        sf_csv_cells *cells);

#endif
