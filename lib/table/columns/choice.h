/* The choice of a table's columns, from its first subtable that has rows. */
#ifndef SF_TABLE_COLUMNS_CHOICE_H
#define SF_TABLE_COLUMNS_CHOICE_H

#include "table/table.h"

/* Not collective. Fills in the table's request, from its selection and its derivation. */
void sf_table_form_request(sf_table *table);

/* Collective. Sets the schema, with the dimensions of a cube and the units of times. An empty
 * subtable may have been saved with any types, so it is passed over. Only rank 0 opens a file,
 * since thousands of ranks would else queue at one. */
sf_status sf_table_choose_schema(const sf_team *team, sf_table *table, sf_error *error);

#endif
