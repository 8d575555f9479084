/* Finds a file's separator and header from its first records. */
#ifndef SF_INGEST_CSV_DIALECT_H
#define SF_INGEST_CSV_DIALECT_H

#include <stdbool.h>

#include "ingest/csv/records.h"

/* What the user said to a yes-or-no question about the file. */
typedef enum { SF_UNSAID, SF_YES, SF_NO } sf_answer;

typedef struct {
    sf_csv_syntax syntax; /* skips all that precedes the table */
    uint64_t first_line;  /* of the header, or else of the first row that holds anything */
    size_t first_cells;   /* on that line, with one more for R's row names */
    size_t column_count;  /* without the empty columns at the right */
    size_t cell_count;    /* of most records; it differs where lines end in a separator */
    bool row_names;       /* the header has no cell for the first column */
} sf_dialect;

/* Starts from `given`, whose separator may be 0. Looks for titles only if `find_titles`. A file
 * that is empty, or whose separator or header is in doubt, is SF_INVALID. */
sf_status sf_dialect_find(const sf_csv_source *source, const sf_csv_syntax *given, bool has_header,
                          bool find_titles, sf_answer has_row_names, sf_dialect *dialect,
                          sf_error *error);

#endif
