#include "model/design.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

sf_design sf_design_create(const sf_levels *levels)
{
    const size_t features = sf_levels_feature_count(levels), all = levels->columns.count;
    size_t *starts = sf_alloc(all + 1, sizeof *starts);
    for (size_t f = 0; f < all; f++)
        starts[f + 1] =
            starts[f] +
            (f < features && sf_levels_apply_to(levels, f) ? sf_levels_count(levels, f) : 1);

    const sf_design design = {levels,         features, starts[features],
                              all - features, starts,   sf_alloc(starts[all], sizeof(size_t))};
    for (size_t f = 0; f < all; f++)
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

size_t *sf_design_origins(const sf_design *design, const sf_design *part)
{
    size_t *origins = sf_alloc(design->count + design->target_count, sizeof *origins);
    for (size_t c = 0; c < design->count + design->target_count; c++) {
        const size_t f = design->features[c];
        const size_t level =
            !sf_design_is_level(design, c)
                ? 0
                : sf_dictionary_find(
                      &part->levels->dictionaries[f],
                      sf_dictionary_word(&design->levels->dictionaries[f], c - design->starts[f]));
        origins[c] = level == SF_NOT_FOUND ? level : part->starts[f] + level;
    }
    return origins;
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
