#include "model/explain/sampled.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"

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

size_t sf_feature_rows_affordable(const sf_feature_rows *rows, size_t fewest, size_t most,
                                  size_t steps)
{
    return sf_min(sf_min(rows->count, most), sf_max(rows->steps / (steps + 1), fewest));
}

static bool says(const sf_record *model, const char *path, const char *text)
{
    const sf_record *found = sf_record_find(model, path);
    return found && found->kind == SF_TEXTS && found->count == 1 && !strcmp(*found->texts, text);
}

size_t sf_central_output(const sf_record *model, size_t outputs)
{
    return says(model, "objective", "quantile") ? (outputs - 1) / 2 : 0;
}

bool sf_predicts_classes(const sf_record *model)
{
    const sf_record *classes = sf_record_find(model, "classes");
    return (classes && classes->count > 0) || says(model, "family", "binomial");
}
