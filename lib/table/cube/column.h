/* A variable as a column of a cube: one row for each cell of the cube, with the variable repeated
 * along the axes that it lacks. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_CUBE_COLUMN_H
#define SF_TABLE_CUBE_COLUMN_H

#include "table/cube/array.h"

/* Takes over the dataset, which has the shape `stored`. `allowance` is that of sf_bands_create. */
sf_dataset sf_cube_column(sf_dataset dataset, const sf_shape *stored, const sf_axis_map *map,
                          const sf_shape *cube, size_t allowance);

/* The column that counts the cells along one axis, from 0. */
sf_dataset sf_cube_index(const char *name, size_t axis, const sf_shape *cube, size_t allowance);

/* Borrowed: a column with the assembler of the dataset that it was made from. Any other dataset
 * comes back as it is. */
sf_dataset sf_cube_column_origin(const sf_dataset *dataset);

#endif
