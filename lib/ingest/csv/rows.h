/* A CSV file as named columns and rows. */
#ifndef SF_INGEST_CSV_ROWS_H
#define SF_INGEST_CSV_ROWS_H

#include "core/text.h"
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

/* "-" is standard input. Close `file->source` whatever the outcome. */
sf_status sf_csv_file_open(const char *path, const sf_csv_rows_settings *settings,
                           sf_csv_file *file, sf_error *error);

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

/* One reading of a file from the start. */
typedef struct {
    const sf_csv_file *file;
    sf_csv_records *records;
    sf_strings names; /* distinct, and fit to name datasets */
    bool hashed_header;
    sf_line_tally tallies[SF_LINE_KINDS]; /* complete at the end of the file */

    uint64_t last_line;      /* that has been read */
    sf_line_tally undecided; /* the empty rows since the last row that held anything */
    uint64_t empty_rows_due; /* to be returned before `held` */
    sf_csv_record empty_row;
    const sf_csv_record *held;
    bool ended;
    uint64_t totals_count, totals_line; /* the line is 0 unless the last row read is one */
} sf_csv_rows;

/* Reads the header. Close `rows` whatever the outcome. */
sf_status sf_csv_rows_open(const sf_csv_file *file, sf_csv_rows *rows, sf_error *error);
void sf_csv_rows_close(sf_csv_rows *rows);

/* The next row, valid until the next call; null at the end or on failure. Where it has fewer cells
 * than there are names, the others are empty. */
const sf_csv_record *sf_csv_rows_next(sf_csv_rows *rows, sf_error *error);

#endif
