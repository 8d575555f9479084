/* A CSV file as named columns and rows. */
#ifndef SF_INGEST_CSV_ROWS_H
#define SF_INGEST_CSV_ROWS_H

#include "core/text.h"
#include "ingest/csv/blocks.h"
#include "ingest/csv/dialect.h"

typedef struct {
    const char *encoding;
    sf_csv_syntax syntax; /* a separator of 0 is found from the file */
    bool find_titles, pad_short_rows;
    sf_answer has_header, has_row_names, drop_totals, drop_empty_rows, drop_comments;
} sf_csv_rows_settings;

typedef struct {
    sf_csv_source source;
    sf_dialect dialect;
    sf_csv_rows_settings settings;
} sf_csv_file;

/* Finds the dialect of a file that has its source and settings. */
sf_status sf_csv_file_examine(sf_csv_file *file, sf_error *error);

/* The lines beneath the header that are no ordinary rows. */
typedef enum {
    SF_DROPPED_BLANK,
    SF_DROPPED_COMMENT,
    SF_DROPPED_EMPTY_ROW,
    SF_DROPPED_TOTALS,
    SF_KEPT_EMPTY_ROW,
    SF_KEPT_HASHED_ROW,
    SF_KEPT_SHORT_ROW,
    SF_KEPT_HEADER_COPY,
    SF_LINE_KINDS
} sf_line_kind;

typedef struct {
    uint64_t count, first_line;
} sf_line_tally;

/* What the lines of a file, or of a piece of it, have been. Starts as {0}. */
typedef struct {
    sf_line_tally tallies[SF_LINE_KINDS];
    bool has_values;                    /* some row holds anything */
    uint64_t totals_count, totals_line; /* the line is 0 unless the last such row is one */
} sf_csv_lines;

/* Adds those of the next piece, whose line numbers are too low by `shift`. */
void sf_csv_lines_add(sf_csv_lines *lines, const sf_csv_lines *more, uint64_t shift);

/* Of a whole file. A last row that may hold totals is SF_INVALID. */
sf_status sf_csv_lines_check(const sf_csv_lines *lines, const sf_csv_file *file, sf_error *error);

/* One reading of a file. */
typedef struct {
    const sf_csv_file *file;
    sf_csv_records *records;
    sf_strings names; /* distinct, and fit to name datasets */
    bool hashed_header;
    sf_csv_lines lines; /* since it was opened or moved */
    sf_csv_block block;
    uint64_t block_line; /* on which the block starts */

    uint64_t last_line;      /* that has been read */
    sf_line_tally undecided; /* the empty rows since the last row that held anything */
    uint64_t empty_rows_due; /* to be returned before `held` */
    sf_csv_record empty_row;
    const sf_csv_record *held;
    bool ended;
} sf_csv_rows;

/* Reads the header. Close `rows` whatever the outcome. */
sf_status sf_csv_rows_open(const sf_csv_file *file, const sf_kernels *kernels, sf_csv_rows *rows,
                           sf_error *error);
void sf_csv_rows_close(sf_csv_rows *rows);

/* Goes on at a byte of a plain source where a reading has stopped, and gives its line that number.
 */
void sf_csv_rows_seek(sf_csv_rows *rows, uint64_t offset, uint64_t line);

/* Whether the reading has reached the end of the file, or may stop at the byte `limit` or later. It
 * stops only after the header or a row that holds anything, where no line is left undecided. */
bool sf_csv_rows_are_done(const sf_csv_rows *rows, uint64_t limit);

/* The next rows if they are regular and ordinary, and start before `limit`; else null. The block is
 * valid until the next rows are read. */
const sf_csv_block *sf_csv_rows_next_block(sf_csv_rows *rows, uint64_t limit);

/* The next row, valid until the next call; null at the end or on failure. Where it has fewer cells
 * than there are names, the others are empty. */
const sf_csv_record *sf_csv_rows_next(sf_csv_rows *rows, sf_error *error);

/* The byte and the line at which the reading goes on. */
uint64_t sf_csv_rows_offset(const sf_csv_rows *rows);
uint64_t sf_csv_rows_line(const sf_csv_rows *rows);

#endif
