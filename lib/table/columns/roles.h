/* From what the user asked for to the columns of a job, in their roles. Not collective. */
#ifndef SF_TABLE_COLUMNS_ROLES_H
#define SF_TABLE_COLUMNS_ROLES_H

#include "table/columns/catalogue.h"
#include "table/columns/schema.h"
#include "table/columns/selection.h"

/* Applies the selection to one partition. `withheld` gains the columns that are no features because
 * they would give the target away. Clear the schema afterwards, whatever the outcome. */
sf_status sf_roles_assign(const sf_catalogue *catalogue, const sf_selection *selection,
                          sf_schema *schema, sf_strings *withheld, sf_error *error);

#endif
