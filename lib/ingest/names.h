/* The names of a table's columns, and where each file has them. */
#ifndef SF_INGEST_NAMES_H
#define SF_INGEST_NAMES_H

#include "core/dictionary.h"
#include "ingest/csv/rows.h"

/* Starts as {0}. */
typedef struct {
    sf_strings list;
    const char *origin;          /* the file that they come from */
    sf_dictionary exact, folded; /* the names, and the same in lower case */
    size_t *folded_columns;
} sf_column_names;

/* Once `list` is whole. */
void sf_column_names_index(sf_column_names *names);
void sf_column_names_clear(sf_column_names *names);

/* Fills `places` with the table's column for each of the file's. A name finds the column that is
 * spelled as it is, or else the first that differs only in case. All must be found. */
sf_status sf_column_names_match(const sf_column_names *names, const sf_csv_rows *rows,
                                size_t *places, sf_error *error);

#endif
