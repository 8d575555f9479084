/* The models of some results as one C99 file that scores raw rows. Not collective. */
#ifndef SF_EXPORT_C_FILE_H
#define SF_EXPORT_C_FILE_H

#include "rows/expression/formulas.h"
#include "rows/levels.h"

/* How every such text begins. */
#define SF_C_OPENING "/* A model that shardfit exported."

/* Whether the results have a model that can be written. */
bool sf_c_has_model(const sf_record *results);

/* Appends the file to `source`, or refuses a model that C cannot express. `levels` are those of the
 * schema's columns, and `formulas` those of its derived ones. */
sf_status sf_c_write(const sf_record *results, const sf_schema *schema, const sf_levels *levels,
                     const sf_formulas *formulas, sf_buffer *source, sf_error *error);

#endif
