#include "model/explain/sampled.h"

#include <math.h>

#include "core/memory.h"

enum { STEPS_IN_SECOND = 1 << 30, FEWEST_ROWS = 16 };

sf_tile sf_feature_rows_tile(const sf_feature_rows *rows, size_t first, size_t count)
{
    const size_t stride = sf_round_up(count, SF_LANES) + SF_LANES;
    sf_tile tile = {.stride = stride,
                    .values = sf_alloc_aligned(rows->columns * stride, sizeof(double)),
                    .remainders = sf_alloc(rows->columns, sizeof(double *))};
    sf_tile_reset(&tile, rows->columns, 0, count);
    for (size_t c = 0; c < rows->columns; c++) {
        double *column = tile.values + c * stride;
        for (size_t r = 0; r < count; r++) column[r] = rows->values[(first + r) * rows->width + c];
        if (c >= rows->levels->feature_count || !sf_levels_apply_to(rows->levels, c)) continue;
        const double level_count = (double)sf_levels_count(rows->levels, c);
        for (size_t r = 0; r < count; r++)
            column[r] = column[r] >= 0 && column[r] < level_count ? floor(column[r]) : NAN;
    }
    return tile;
}

size_t sf_feature_rows_affordable(const sf_feature_rows *rows, size_t most, size_t steps)
{
    return sf_min(sf_min(rows->count, most), sf_max(STEPS_IN_SECOND / (steps + 1), FEWEST_ROWS));
}
