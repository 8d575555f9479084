/* The shapes of arrays, and the tiles of one shape that cover a box. The last axis varies fastest.
 */
#ifndef SF_TABLE_CUBE_SHAPE_H
#define SF_TABLE_CUBE_SHAPE_H

#include "table/storage/box.h"

enum { SF_MAX_AXES = H5S_MAX_RANK };

/* With no axes, it has one cell. */
typedef struct {
    size_t rank, length[SF_MAX_AXES];
} sf_shape;

/* SIZE_MAX if there are more. */
size_t sf_shape_cells(const sf_shape *shape);

/* One cell on so many axes. */
sf_shape sf_shape_unit(size_t rank);

/* Multiplies the lengths, from the last axis on, until the shape fills `whole` or would pass
 * `most_cells`. A shape whose cells are consecutive in `whole` remains one. */
sf_shape sf_shape_grow(sf_shape shape, const sf_shape *whole, size_t most_cells);

/* The box of that shape at the origin. */
sf_box sf_shape_box(const sf_shape *shape);

/* Tiles are laid from the start of the box, and those at its far edges are cut. */
size_t sf_box_tile_count(const sf_box *box, const sf_shape *tile);
sf_box sf_box_tile(const sf_box *box, const sf_shape *tile, size_t number);

/* The number of the tile that holds a cell, which counts from the start of the box. */
size_t sf_box_tile_of(const sf_box *box, const sf_shape *tile, size_t cell);

/* The number of the first cell of `part` among those of `box`. */
size_t sf_box_offset(const sf_box *box, const sf_box *part);

#endif
