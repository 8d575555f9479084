#include "stats/weights.h"

#include <math.h>

const double *sf_weights_of(const sf_table *table, const sf_tile *tile, sf_error *error)
{
    const double *weights = sf_tile_column(tile, table->schema.weight);
    for (size_t r = 0; r < tile->rows; r++) {
        const double weight = weights[r];
        if (weight == 0 || (weight >= 1 / SF_LARGEST_WEIGHT && weight <= SF_LARGEST_WEIGHT))
            continue;
        if (isnan(weight))
            sf_fail(error, SF_INVALID,
                    "the weight is missing; give 0 to a row that should not count");
        else
            sf_fail(error, SF_INVALID, "the weight is %g; a weight is 0, or from %g to %g", weight,
                    1 / SF_LARGEST_WEIGHT, SF_LARGEST_WEIGHT);
        sf_table_blame(table, table->schema.weight, tile->first_row + (sf_row)r, error);
        return NULL;
    }
    return weights;
}
