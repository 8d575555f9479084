/* Finds a file's separator and header from its first records. */
#ifndef SF_INGEST_DIALECT_H
#define SF_INGEST_DIALECT_H

#include <stdbool.h>

#include "ingest/records.h"

typedef struct {
    sf_syntax syntax;    /* skips all that precedes the first record of the table */
    size_t column_count; /* without the empty columns at the right */
    size_t cell_count;   /* of most records; it differs where lines end in a separator */
    size_t title_count;  /* records above the table that were taken for titles */
} sf_dialect;

/* Starts from `given`, whose separator may be 0. Looks for titles only if `find_titles`.
 * A file that is empty, or that two separators fit equally well, is SF_INVALID. */
sf_status sf_dialect_find(const sf_csv_source *source, const sf_syntax *given, bool find_titles,
                          sf_dialect *dialect, sf_error *error);

#endif
