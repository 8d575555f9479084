#include "rows/holdout.h"

#include <math.h>

#include "core/bits.h"

/* An integer that a double holds has the hash of that double. */
static uint64_t hash_group(double value, double remainder)
{
    if (isnan(value)) return 0;
    const uint64_t hash = sf_mix(sf_key_of(value));
    return remainder == 0 ? hash : sf_random(hash, sf_key_of(remainder));
}

uint64_t sf_holdout_group_hash(const sf_table *table, const sf_tile *tile, size_t r)
{
    const size_t last = table->schema.count - 1;
    const double *remainders =
        table->schema.columns[last].splits_as_in_format_1 ? NULL : tile->remainders[last];
    return hash_group(sf_tile_column(tile, last)[r], remainders ? remainders[r] : 0);
}

static bool is_drawn(const sf_holdout *holdout, uint64_t number)
{
    return sf_random_uniform((uint64_t)holdout->seed, number) < holdout->fraction;
}

void sf_holdout_mark(const sf_holdout *holdout, const sf_table *table, const sf_tile *tile,
                     bool *held)
{
    const size_t last = table->schema.count - 1;
    const sf_column *column = &table->schema.columns[last];
    const double *values = sf_tile_column(tile, last);
    if (column->is_holdout) {
        for (size_t r = 0; r < tile->padded; r++) held[r] = values[r] == 1;
    } else if (holdout->fraction == 0) {
        memset(held, tile->first_row >= table->rows[SF_INPUT].end, tile->padded);
    } else if (column->is_group) {
        for (size_t r = 0; r < tile->padded; r++)
            held[r] = is_drawn(holdout, sf_holdout_group_hash(table, tile, r));
    } else {
        for (size_t r = 0; r < tile->rows; r++)
            held[r] = is_drawn(holdout, (uint64_t)sf_tile_row(tile, r));
        memset(held + tile->rows, false, tile->padded - tile->rows);
    }
}

size_t sf_holdout_number_draws(const sf_holdout *holdout, const sf_table *table,
                               const sf_tile *tile, uint16_t *draws)
{
    const sf_schema *schema = &table->schema;
    const sf_tile *all = tile->unfiltered;
    const double *weights =
        schema->weight == SF_NOT_FOUND ? NULL : sf_tile_column(all, schema->weight);
    bool held[SF_MAX_TILE_ROWS] = {0};
    sf_holdout_mark(holdout, table, all, held);
    uint16_t before[SF_MAX_TILE_ROWS], count = 0;
    for (size_t r = 0; r < all->rows; r++) {
        before[r] = count;
        if (!held[r] && !sf_rows_lack_target(schema, all, r) && (!weights || weights[r] > 0))
            count++;
    }
    for (size_t r = 0; r < tile->rows; r++) draws[r] = before[tile->offsets[r]];
    return count;
}
