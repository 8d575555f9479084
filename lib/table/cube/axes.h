/* The dimensions of a dataset, and how they lie along those of a cube. The caller holds the HDF5
 * lock. */
#ifndef SF_TABLE_CUBE_AXES_H
#define SF_TABLE_CUBE_AXES_H

#include "table/cube/array.h"
#include "table/source/annotations.h"

/* Starts as {0}; clear the names afterwards. */
typedef struct {
    sf_strings names;
    sf_shape shape;
    uint32_t unnamed; /* a bit for each axis that is called dim_0, dim_1… after its place */
} sf_axes;

/* The number of its axes. One of characters, which make a text, does not count. */
size_t sf_dataset_axis_count(const sf_dataset *dataset);

/* In the order of the file. */
sf_axes sf_axes_of(const sf_dataset *dataset, sf_scales *scales);

/* Such as "(time: 365, lat: 180)", for the caller to free. */
char *sf_axes_format(const sf_axes *axes);

typedef enum {
    SF_AXES_FIT,
    SF_AXES_FOREIGN,  /* it has another dimension */
    SF_AXES_UNEQUAL,  /* it has a dimension of the cube, with another length */
    SF_AXES_AMBIGUOUS /* it has no names, and would fit in another place too */
} sf_axes_fit;

/* Matches the axes of the dataset `name` to the cube's by their names. */
sf_axes_fit sf_axes_match(const sf_axes *axes, const char *name, const sf_axes *cube,
                          sf_axis_map *map);

#endif
