/* Which rows of the input are scored on instead of fitted to. Nothing here is collective. */
#ifndef SF_ROWS_HOLDOUT_H
#define SF_ROWS_HOLDOUT_H

#include "rows/tile.h"

/* The outcomes of a comparison that hold a row out. */
enum { SF_BELOW = 1, SF_EQUAL = 2, SF_ABOVE = 4 };

/* By a comparison with the table's divider if there are `outcomes`. Else by a hash of the divider,
 * or without one, of the row number. */
typedef struct {
    double fraction; /* 0 for none */
    int64_t seed;
    unsigned outcomes;
    double number; /* NaN if the operand is none */
    double text;   /* the operand, as sf_text_number */
} sf_holdout;

/* Refuses a comparison that does not suit the divider's type. */
sf_status sf_holdout_check(const sf_holdout *holdout, const sf_schema *schema, sf_error *error);

/* Sets held[r] for the tile's padded rows. */
void sf_holdout_mark(const sf_holdout *holdout, const sf_table *table, const sf_tile *tile,
                     bool *held);

#endif
