/* The names of a file's columns. */
#ifndef SF_INGEST_CSV_HEADER_H
#define SF_INGEST_CSV_HEADER_H

#include "core/text.h"
#include "ingest/csv/records.h"

#define SF_ROW_NAMES "row_names"

/* Refuses a name that is too long and, unless the user has `confirmed` the header, one that looks
 * like a value. The message leaves the place to the caller. */
sf_status sf_header_check(const sf_csv_record *header, bool confirmed, sf_error *error);

/* `count` names that are distinct and fit to name datasets. `header` may be null. With `row_names`,
 * its cells name the columns from the second on. */
sf_strings sf_header_names(const sf_csv_record *header, bool row_names, size_t count);

#endif
