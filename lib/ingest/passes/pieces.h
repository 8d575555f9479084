/* One thread's reading of one piece after another. Nothing here is collective. */
#ifndef SF_INGEST_PASSES_PIECES_H
#define SF_INGEST_PASSES_PIECES_H

#include <stdatomic.h>

#include "ingest/passes/input.h"
#include "ingest/types/forms.h"

/* The next rows of a piece: up to SF_CSV_TILE_ROWS of a block, or else one of any other kind. */
typedef struct {
    size_t count;
    const sf_csv_record *record; /* or null */
    const uint64_t *lines;       /* [count] */
} sf_piece_rows;

typedef struct {
    const sf_import_input *input;
    sf_cell_reader *cells;
    sf_csv_rows rows; /* of the last piece's file */
    size_t *places;   /* the table's column for each of that file's */
    uint64_t limit;
    uint64_t counted;              /* the byte up to which the progress is known */
    size_t first, end, block_rows; /* the rows that were last given, and all, of the block */
    uint64_t lines[SF_CSV_TILE_ROWS + 1];
} sf_piece_reader;

sf_piece_reader *sf_piece_reader_create(const sf_import_input *input);
void sf_piece_reader_destroy(sf_piece_reader *reader);

/* The likeliest start of a piece whose present `start` is the limit of the one before. */
uint64_t sf_piece_reader_guess(sf_piece_reader *reader, const sf_piece *piece, sf_error *error);

sf_status sf_piece_reader_start(sf_piece_reader *reader, const sf_piece *piece, sf_error *error);

/* Up to `most` rows; none at the end of the piece or on failure. */
sf_piece_rows sf_piece_reader_next(sf_piece_reader *reader, size_t most, sf_error *error);

/* Once for each of the file's columns: brings the rows' cells into `cells`, if they are a block's.
 */
void sf_piece_reader_fetch(sf_piece_reader *reader, size_t column);

/* A record may lack its last cells. */
static inline sf_csv_cell sf_record_cell(const sf_csv_record *record, size_t column)
{
    if (column >= record->count) return (sf_csv_cell){"", true};
    return (sf_csv_cell){record->cells[column], record->bare[column]};
}

/* What a rank's threads share while they read its pieces. */
typedef struct {
    sf_progress *progress;
    int index; /* of the two */
    const char *activity;
    sf_error *error;
    uint64_t total_bytes;
    _Atomic uint64_t read_bytes;
    atomic_bool has_failed;
} sf_import_pass;

/* Before the threads start, for each piece. */
void sf_import_pass_expect(sf_import_pass *pass, const sf_import_input *input,
                           const sf_piece *piece);

/* Counts what the reader has read, and shows the progress. */
void sf_import_pass_advance(sf_import_pass *pass, sf_piece_reader *reader);

/* The first failure is kept, and tells all threads to stop. */
void sf_import_pass_fail(sf_import_pass *pass, const sf_error *failure);
bool sf_import_pass_has_failed(const sf_import_pass *pass);

#endif
