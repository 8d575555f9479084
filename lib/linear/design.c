#include "linear/design.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

sf_design sf_design_create(const sf_levels *levels)
{
    const size_t features = sf_levels_feature_count(levels);
    size_t *starts = sf_alloc(features + 2, sizeof *starts);
    for (size_t f = 0; f < features; f++)
        starts[f + 1] =
            starts[f] + (sf_levels_apply_to(levels, f) ? sf_levels_count(levels, f) : 1);
    starts[features + 1] = starts[features] + 1;

    const sf_design design = {levels, features, starts[features], starts,
                              sf_alloc(starts[features + 1], sizeof(size_t))};
    for (size_t f = 0; f <= features; f++)
        for (size_t column = starts[f]; column < starts[f + 1]; column++)
            design.features[column] = f;
    return design;
}

void sf_design_free(sf_design *design)
{
    free(design->starts);
    free(design->features);
}

bool sf_design_is_level(const sf_design *design, size_t column)
{
    return sf_levels_count(design->levels, design->features[column]) > 0;
}

char *sf_design_name(const sf_design *design, size_t column)
{
    const size_t feature = design->features[column];
    const char *name = design->levels->columns.items[feature];
    if (!sf_design_is_level(design, column)) return sf_text_copy(name);
    return sf_format("%s=%s", name,
                     sf_levels_name(design->levels, feature, column - design->starts[feature]));
}

const double *sf_design_column(const sf_design *design, const sf_tile *tile, size_t column,
                               double fill, double *space)
{
    const size_t feature = design->features[column];
    const double *values = sf_tile_column(tile, feature);
    if (sf_design_is_level(design, column)) {
        const double level = (double)(column - design->starts[feature]);
        for (size_t r = 0; r < tile->padded; r++)
            space[r] = values[r] == level ? 1 : values[r] >= 0 ? 0 : fill;
        return space;
    }
    if (isnan(fill)) return values;
    for (size_t r = 0; r < tile->padded; r++) space[r] = isnan(values[r]) ? fill : values[r];
    return space;
}
