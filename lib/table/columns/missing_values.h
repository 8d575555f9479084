/* The values that [input] missing lists. An item is VALUE, for all stored columns, or
 * COLUMNS:VALUE. A derived column takes only the items that single it out, so that a marker such as
 * -1 does not blank a difference that happens to be -1. Not collective. */
#ifndef SF_TABLE_COLUMNS_MISSING_VALUES_H
#define SF_TABLE_COLUMNS_MISSING_VALUES_H

#include "table/columns/catalogue.h"
#include "table/columns/schema.h"

/* Gives the schema's columns their values. If it is `strict`, an item must match a column of the
 * catalogue, and suit it. */
sf_status sf_missing_values_apply(sf_schema *schema, const sf_catalogue *catalogue,
                                  const sf_strings *items, bool strict, sf_error *error);

/* The same for a loaded schema, whose partitions are gone. */
void sf_schema_add_missing(sf_schema *schema, const sf_strings *items);

#endif
