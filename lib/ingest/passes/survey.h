/* The first pass of an import, which cuts the files into pieces and observes every cell. Ranks
 * share the files, and their threads the pieces. */
#ifndef SF_INGEST_PASSES_SURVEY_H
#define SF_INGEST_PASSES_SURVEY_H

#include "ingest/passes/input.h"

/* Collective. Gives every rank the dialects, findings and pieces of all files, and what the columns
 * have observed, as if one thread had read them in order. So the failure is the first in that
 * order too, and then the findings are those of this rank. `piece_bytes` may be 0. */
sf_status sf_import_survey(sf_import_input *input, size_t piece_bytes, sf_error *error);

#endif
