/* Where a row is likely to start in the middle of a plain file. A line break may lie inside quotes,
 * which only a reading of all that comes before can tell for sure. */
#ifndef SF_INGEST_CSV_BOUNDARY_H
#define SF_INGEST_CSV_BOUNDARY_H

#include "ingest/csv/records.h"

/* The first such byte from `offset` on, which is not 0; or `limit` if there is none before that. */
uint64_t sf_boundary_guess(const sf_stream *stream, const sf_csv_syntax *syntax, uint64_t offset,
                           uint64_t limit);

#endif
