#include "table/cube/axes.h"

#include <stdlib.h>
#include <string.h>

size_t sf_dataset_axis_count(const sf_dataset *dataset)
{
    if (dataset->id <= 0 || dataset->rank < 1 || dataset->member_count == 0) return 0;
    const sf_cell_type *cell = &dataset->members->cell;
    return (size_t)dataset->rank -
           (cell->storage == SF_FIXED_TEXT && cell->size > dataset->element_bytes);
}

sf_axes sf_axes_of(const sf_dataset *dataset, sf_scales *scales)
{
    sf_axes axes = {.shape.rank = sf_dataset_axis_count(dataset)};
    for (size_t s = 0; s < axes.shape.rank; s++) {
        char *name = sf_dimension_name(dataset, (int)s, scales);
        const size_t place = dataset->transposed ? axes.shape.rank - 1 - s : s;
        if (!name) axes.unnamed |= UINT32_C(1) << s;
        sf_strings_take(&axes.names, name ? name : sf_format("dim_%zu", place));
        axes.shape.length[s] = dataset->shape[s];
    }
    return axes;
}

char *sf_axes_format(const sf_axes *axes)
{
    sf_strings items = {0};
    for (size_t a = 0; a < axes->shape.rank; a++)
        sf_strings_take(&items, sf_format("%s: %zu", axes->names.items[a], axes->shape.length[a]));
    char *listed = sf_strings_join(&items, SIZE_MAX), *text = sf_format("(%s)", listed);
    free(listed);
    sf_strings_clear(&items);
    return text;
}

/* NumPy would lay an array of fewer axes along the last ones. */
static bool fits_the_end(const sf_shape *shape, const sf_shape *cube)
{
    return shape->rank < cube->rank && sf_shape_cells(shape) > 1 &&
           memcmp(shape->length, cube->length + cube->rank - shape->rank,
                  shape->rank * sizeof *shape->length) == 0;
}

sf_axes_fit sf_axes_match(const sf_axes *axes, const char *name, const sf_axes *cube,
                          sf_axis_map *map)
{
    for (size_t a = 0; a < SF_MAX_AXES; a++) map->stored_axis[a] = SF_NOT_FOUND;
    /* A vector that has the name of a dimension is its coordinate. */
    const bool is_coordinate = axes->shape.rank == 1 && axes->unnamed &&
                               sf_strings_find(&cube->names, name) != SF_NOT_FOUND;
    const uint32_t unnamed = is_coordinate ? 0 : axes->unnamed;
    sf_axes_fit fit = SF_AXES_FIT;
    for (size_t s = 0; s < axes->shape.rank; s++) {
        const size_t a = sf_strings_find(&cube->names, is_coordinate ? name : axes->names.items[s]);
        const bool is_shared = a != SF_NOT_FOUND && map->stored_axis[a] == SF_NOT_FOUND;
        if (is_shared && cube->shape.length[a] == axes->shape.length[s])
            map->stored_axis[a] = s;
        else if (is_shared && !(unnamed >> s & 1))
            fit = SF_AXES_UNEQUAL;
        else if (axes->shape.length[s] != 1)
            return SF_AXES_FOREIGN;
    }
    return fit == SF_AXES_FIT && unnamed && fits_the_end(&axes->shape, &cube->shape)
               ? SF_AXES_AMBIGUOUS
               : fit;
}
