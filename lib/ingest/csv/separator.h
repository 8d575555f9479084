/* Finds what separates a file's cells. */
#ifndef SF_INGEST_CSV_SEPARATOR_H
#define SF_INGEST_CSV_SEPARATOR_H

#include "ingest/csv/sample.h"

/* Leaves in `best` the sample of the separator that fits best. A file that two separators fit
 * equally well is SF_INVALID. */
sf_status sf_separator_find(const sf_csv_source *source, const sf_csv_syntax *given,
                            sf_csv_sample *best, sf_error *error);

#endif
