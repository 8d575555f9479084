/* The records of a CSV file, one at a time, with their line numbers. */
#ifndef SF_INGEST_CSV_RECORDS_H
#define SF_INGEST_CSV_RECORDS_H

#include <stdbool.h>

#include "ingest/csv/stream.h"

enum { SF_CSV_MAX_COLUMNS = 100000, SF_CSV_MAX_CELL = 1 << 20, SF_CSV_MAX_RECORD = 64 << 20 };

typedef struct {
    char separator;  /* a space stands for any run of spaces */
    char quote;      /* or 0 for none */
    uint64_t skip;   /* lines at the top that are not read */
    bool plain_hash; /* # is a character like any other */
} sf_csv_syntax;

typedef struct {
    const char **cells; /* [count], without quotes or surrounding blanks */
    bool *bare;         /* [count] whether each had no quotes */
    size_t count;
    size_t extent;            /* cells up to the last that is not empty */
    uint64_t line, last_line; /* from 1; they differ if a cell holds a line break */
    bool quoted;              /* the first cell is */
    bool hashed;              /* it starts with #, as comments, headers and rows all may */
    bool comment;             /* it starts as only comments usually do, with "# " or "##" */
    bool gives_units;         /* it is hashed, and its cells are such as (s), [km/s] or Jy */
} sf_csv_record;

typedef struct sf_csv_records sf_csv_records;

/* Null on failure. The source must outlive the result. */
sf_csv_records *sf_csv_records_open(const sf_csv_source *source, const sf_csv_syntax *syntax,
                                    sf_error *error);
void sf_csv_records_close(sf_csv_records *records);

/* The next record, valid until the next call; null at the end or on failure. Blank lines are no
 * records. */
const sf_csv_record *sf_csv_records_next(sf_csv_records *records, sf_error *error);

/* How many lines have been read to their end. */
uint64_t sf_csv_records_line_count(const sf_csv_records *records);

/* Goes on at a byte between two records, and gives its line that number. Only in a plain source. */
void sf_csv_records_seek(sf_csv_records *records, uint64_t offset, uint64_t line);

/* Between two records, others may take whole rows from the stream, and say how many lines. */
sf_stream *sf_csv_records_stream(const sf_csv_records *records);
void sf_csv_records_pass_lines(sf_csv_records *records, uint64_t count);

/* The part of a cell between the spaces, tabs and no-break spaces around it. */
const char *sf_csv_trim(const char *text, size_t *length);

#endif
