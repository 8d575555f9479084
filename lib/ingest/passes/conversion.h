/* The second pass of an import, which converts the cells and writes them. Ranks share the
 * partitions, and their threads the pieces that hold those partitions' rows. */
#ifndef SF_INGEST_PASSES_CONVERSION_H
#define SF_INGEST_PASSES_CONVERSION_H

#include "ingest/passes/input.h"

/* Not collective. Puts the writer's share of the rows. The columns are decided. */
sf_status sf_import_convert(sf_import_input *input, sf_writer *writer, sf_error *error);

#endif
