/* The shapes of a file's first records, as one separator cuts them. */
#ifndef SF_INGEST_CSV_SAMPLE_H
#define SF_INGEST_CSV_SAMPLE_H

#include "ingest/csv/records.h"

/* Only the cells of the first records are examined, since that is where a header can be. */
enum { SF_SAMPLE_RECORDS = 500, SF_EXAMINED_RECORDS = 40 };

typedef enum {
    SF_HOLDS_UNKNOWN, /* not examined */
    SF_HOLDS_WORDS,   /* as a header does; the first cell may be empty */
    SF_HOLDS_WORDS_AND_GAPS,
    SF_HOLDS_VALUES, /* some number, date, boolean or word for a missing value */
    SF_HOLDS_NUMBERS /* and nothing else, unless it is missing */
} sf_record_content;

typedef struct {
    size_t count, extent;
    uint64_t line, first_cell_hash;
    bool after_gap; /* an empty line or row precedes it */
    bool quoted, hashed, comment;
    bool is_named;       /* its first cell is a word, or was not examined */
    uint64_t row_number; /* its first cell, if that is a count; else 0 */
    bool numbers_follow; /* the examined record has only numbers after its first cell */
    sf_record_content content;
} sf_record_shape;

/* Leaves out empty records, and all but the last of a run of comments, unless that gives the units
 * of the one before. */
typedef struct {
    char separator;
    sf_record_shape shapes[SF_SAMPLE_RECORDS];
    size_t count;
    size_t usual_cells, agreeing; /* the commonest number of cells, and the records that have it */
    sf_error error;               /* the fault that ended the sample, if one did */
} sf_csv_sample;

void sf_csv_sample_take(const sf_csv_source *source, sf_csv_syntax syntax, char separator,
                        sf_csv_sample *sample);

/* The first shape from `start` on that is no comment, or the count of shapes. */
size_t sf_csv_sample_skip_comments(const sf_csv_sample *sample, size_t start);

/* Whether every row has one cell more than the header, and starts with a name such as R writes. */
bool sf_csv_sample_has_row_names(const sf_csv_sample *sample, size_t header);

#endif
