/* The rows in which a formula had no value, or rounded a large integer. Not collective. */
#ifndef SF_ROWS_FLAGS_H
#define SF_ROWS_FLAGS_H

#include "rows/expression/evaluator.h"
#include "rows/tile.h"

/* For a tile of which all derived columns were wanted. The filter's own flags count in all rows,
 * and those of other formulas in the rows that it chose. */
sf_flag_counts sf_flags_count(const sf_schema *schema, const sf_tile *tile, size_t formula);

/* Warns of any. */
void sf_flags_log(const sf_schema *schema, size_t formula, sf_flag_counts counts);

#endif
