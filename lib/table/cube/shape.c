#include "table/cube/shape.h"

#include <stdint.h>

#include "core/memory.h"

size_t sf_shape_cells(const sf_shape *shape)
{
    size_t cells = 1;
    for (size_t a = 0; a < shape->rank; a++)
        if (__builtin_mul_overflow(cells, shape->length[a], &cells)) cells = SIZE_MAX;
    return cells;
}

sf_shape sf_shape_unit(size_t rank)
{
    sf_shape shape = {.rank = rank};
    for (size_t a = 0; a < rank; a++) shape.length[a] = 1;
    return shape;
}

sf_shape sf_shape_grow(sf_shape shape, const sf_shape *whole, size_t most_cells)
{
    for (size_t a = shape.rank; a-- > 0;) {
        const size_t factor = sf_max(most_cells / sf_shape_cells(&shape), 1);
        shape.length[a] = sf_min(shape.length[a] * factor, whole->length[a]);
        if (shape.length[a] < whole->length[a]) break;
    }
    return shape;
}

sf_box sf_shape_box(const sf_shape *shape)
{
    sf_box box = {.rank = (int)shape->rank};
    for (size_t a = 0; a < shape->rank; a++) box.count[a] = shape->length[a];
    return box;
}

static size_t tiles_along(const sf_box *box, const sf_shape *tile, size_t axis)
{
    return (box->count[axis] + tile->length[axis] - 1) / tile->length[axis];
}

size_t sf_box_tile_count(const sf_box *box, const sf_shape *tile)
{
    size_t count = 1;
    for (size_t a = 0; a < tile->rank; a++) count *= tiles_along(box, tile, a);
    return count;
}

sf_box sf_box_tile(const sf_box *box, const sf_shape *tile, size_t number)
{
    sf_box found = *box;
    for (size_t a = tile->rank; a-- > 0;) {
        const size_t along = tiles_along(box, tile, a), skipped = number % along * tile->length[a];
        found.start[a] += skipped;
        found.count[a] = sf_min(tile->length[a], box->count[a] - skipped);
        number /= along;
    }
    return found;
}

size_t sf_box_tile_of(const sf_box *box, const sf_shape *tile, size_t cell)
{
    size_t number = 0;
    for (size_t a = tile->rank, step = 1; a-- > 0;) {
        number += cell % box->count[a] / tile->length[a] * step;
        cell /= box->count[a];
        step *= tiles_along(box, tile, a);
    }
    return number;
}

size_t sf_box_offset(const sf_box *box, const sf_box *part)
{
    size_t offset = 0;
    for (int a = 0; a < box->rank; a++)
        offset = offset * box->count[a] + part->start[a] - box->start[a];
    return offset;
}
