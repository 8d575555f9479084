/* A job's expressions, compiled for its table. */
#ifndef SF_ROWS_PROGRAM_H
#define SF_ROWS_PROGRAM_H

#include "rows/expression/formulas.h"
#include "table/table.h"

/* Collective. Like sf_table_open, for a selection that may have expressions. Refuses any mistake in
 * them. */
sf_status sf_rows_open(const sf_team *team, sf_table_files files, const sf_selection *selection,
                       sf_table **table, sf_error *error);

/* Not collective. For a table that sf_rows_open gave, and that has formulas. Their stored columns
 * are the schema's sources, and there is one for each of the schema's formulas. */
const sf_formulas *sf_program_formulas(const sf_table *table);

/* Not collective. The derived columns of a schema that was loaded, whose partitions are gone.
 * Destroy them whatever the outcome. */
sf_formulas *sf_program_recompile(const sf_selection *selection, const sf_schema *schema,
                                  sf_error *error);

#endif
