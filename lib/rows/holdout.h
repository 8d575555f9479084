/* Which rows of the input are scored on instead of fitted to. Nothing here is collective. */
#ifndef SF_ROWS_HOLDOUT_H
#define SF_ROWS_HOLDOUT_H

#include <math.h>

#include "rows/tile.h"

/* Rows are held out by the table's condition, if it has one. Else they are by a hash of their
 * group, or without one, of their number. */
typedef struct {
    double fraction; /* 0 for none */
    int64_t seed;
} sf_holdout;

static inline bool sf_rows_lack_target(const sf_schema *schema, const sf_tile *tile, size_t r)
{
    for (size_t t = 0; t < schema->target_count; t++)
        if (isnan(sf_tile_column(tile, schema->target + t)[r])) return true;
    return false;
}

/* Of row `r`, in a table that has a group. All rows that lack one share a hash. */
uint64_t sf_holdout_group_hash(const sf_table *table, const sf_tile *tile, size_t r);

/* Sets held[r] for the tile's padded rows. */
void sf_holdout_mark(const sf_holdout *holdout, const sf_table *table, const sf_tile *tile,
                     bool *held);

/* For a filtered tile. Trees draw their subsample by a row's place among the training rows, and no
 * filter may shift that. Sets `draws`, [rows], to the places that the rows would have without the
 * filter, and returns how many training rows there would be. */
size_t sf_holdout_number_draws(const sf_holdout *holdout, const sf_table *table,
                               const sf_tile *tile, uint16_t *draws);

#endif
