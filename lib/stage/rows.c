#include "stage/rows.h"

#include <math.h>

#include "core/bits.h"

sf_status sf_rows_refuse_size(const sf_table *table, const sf_tile *tile, size_t column, size_t r,
                              sf_error *error)
{
    sf_fail(
        error, SF_INVALID,
        "%g is beyond the ±%g that a model takes; list it under [input] missing, or rescale the "
        "column",
        sf_tile_column(tile, column)[r], SF_LARGEST_VALUE);
    return sf_table_blame(table, column, tile->first_row + (sf_row)r, error);
}

static sf_status refuse_weight(const sf_table *table, double weight, sf_row row, sf_error *error)
{
    if (isnan(weight))
        sf_fail(error, SF_INVALID, "the weight is missing; give 0 to a row that should not count");
    else
        sf_fail(error, SF_INVALID, "the weight is %g; a weight is 0, or from %g to %g", weight,
                1 / SF_LARGEST_WEIGHT, SF_LARGEST_WEIGHT);
    return sf_table_blame(table, table->schema.weight, row, error);
}

bool sf_rows_lack_target(const sf_schema *schema, const sf_tile *tile, size_t r)
{
    for (size_t t = 0; t < schema->target_count; t++)
        if (isnan(sf_tile_column(tile, schema->target + t)[r])) return true;
    return false;
}

sf_status sf_rows_weigh(const sf_table *table, const sf_holdout *holdout, const sf_tile *tile,
                        double *training, double *validation, sf_error *error)
{
    const sf_schema *schema = &table->schema;

    const double *weights =
        schema->weight == SF_NOT_FOUND ? NULL : sf_tile_column(tile, schema->weight);
    const bool held_file = tile->first_row >= table->rows[SF_INPUT].end;
    for (size_t r = 0; r < tile->padded; r++) {
        const sf_row row = tile->first_row + (sf_row)r;
        const double weight = sf_rows_lack_target(schema, tile, r) ? 0 : weights ? weights[r] : 1;
        if (weight != 0 && !(weight >= 1 / SF_LARGEST_WEIGHT && weight <= SF_LARGEST_WEIGHT))
            return refuse_weight(table, weight, row, error);
        for (size_t c = schema->target; weight != 0 && c < schema->target + schema->target_count;
             c++)
            if (fabs(sf_tile_column(tile, c)[r]) > SF_LARGEST_VALUE)
                return sf_rows_refuse_size(table, tile, c, r, error);
        const bool held = held_file || (holdout->fraction > 0 &&
                                        sf_random_uniform((uint64_t)holdout->seed, (uint64_t)row) <
                                            holdout->fraction);
        training[r] = held ? 0 : weight;
        validation[r] = held ? weight : 0;
    }
    return SF_OK;
}
