/* A CSV file as named columns and rows of equal length. */
#ifndef SF_INGEST_ROWS_H
#define SF_INGEST_ROWS_H

#include "core/text.h"
#include "ingest/dialect.h"

/* What the user said to a yes-or-no question about the file. */
typedef enum { SF_UNSAID, SF_YES, SF_NO } sf_answer;

typedef struct {
    const char *encoding;
    sf_syntax syntax; /* a separator of 0 is found from the file */
    bool find_titles;
    sf_answer has_header, drop_totals;
} sf_rows_settings;

typedef struct {
    sf_csv_source source;
    sf_dialect dialect;
    sf_rows_settings settings;
} sf_csv_file;

/* "-" is standard input. Close `file->source` whatever the outcome. */
sf_status sf_csv_file_open(const char *path, const sf_rows_settings *settings, sf_csv_file *file,
                           sf_error *error);

/* One reading of a file from the start. */
typedef struct {
    const sf_csv_file *file;
    sf_records *records;
    sf_strings names;      /* distinct, and fit to name datasets */
    const sf_record *held; /* the first row of a file without a header */
    size_t header_cells;
    uint64_t totals_count, totals_line; /* the line is 0 unless the last row read is one */
} sf_rows;

/* Reads the header. Close `rows` whatever the outcome. */
sf_status sf_rows_open(const sf_csv_file *file, sf_rows *rows, sf_error *error);
void sf_rows_close(sf_rows *rows);

/* A record with a cell for every name, valid until the next call; null at the end or on failure. */
const sf_record *sf_rows_next(sf_rows *rows, sf_error *error);

#endif
