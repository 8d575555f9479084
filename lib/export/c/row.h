/* The part of an exported model that turns a raw row into variables. Nothing here is collective.
 *
 * A row's *values* are its inputs and all that is derived from them. A *variable* is a value as a
 * model takes it: a number, or the number of a level. NaN is missing, or a level that is unknown.
 */
#ifndef SF_EXPORT_C_ROW_H
#define SF_EXPORT_C_ROW_H

#include "groups/key.h"
#include "rows/expression/formulas.h"
#include "rows/levels.h"

typedef struct sf_c_row sf_c_row;

/* `formulas` are those of the schema's derived columns, by name. Both must outlive the row. */
sf_c_row *sf_c_row_create(const sf_schema *schema, const sf_formulas *formulas);
void sf_c_row_destroy(sf_c_row *row);

/* Each adds a variable for a column of the schema, and returns its index. They refuse a derived
 * column that C cannot compute. */
size_t sf_c_row_add_number(sf_c_row *row, size_t column, sf_error *error);
size_t sf_c_row_add_levels(sf_c_row *row, size_t column, const sf_dictionary *levels,
                           sf_error *error);
size_t sf_c_row_add_key(sf_c_row *row, size_t column, const sf_key *key, sf_error *error);

/* Appends, once, the lists of the stored columns that the variables need. */
void sf_c_row_write_names(sf_c_row *row, sf_buffer *source);

/* Appends, once, the tables and the function `derive` that runtime/interface.in uses. */
void sf_c_row_write(sf_c_row *row, sf_buffer *source);

#endif
