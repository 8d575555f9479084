/* The shape and the coordinates that predictions take from a cube. Not collective. */
#ifndef SF_TABLE_WRITE_COORDINATES_H
#define SF_TABLE_WRITE_COORDINATES_H

#include "table/table.h"

typedef struct sf_coordinates sf_coordinates;

/* Opens every partition. Null unless they are cubes that follow one another along the first
 * dimension, and are alike along the others; the log then says why. */
sf_coordinates *sf_coordinates_collect(const sf_table *table, sf_error *error);

/* Accepts null. */
void sf_coordinates_destroy(sf_coordinates *coordinates);

const sf_shape *sf_coordinates_shape(const sf_coordinates *coordinates);

/* Adds the names, the units and the calendars of the dimensions. */
void sf_coordinates_describe(const sf_coordinates *coordinates, sf_record *run);

/* Attaches them as netCDF's dimensions to the dataset at `path`, and puts them in its group if they
 * are not there yet. The dataset has their shape, and after that an axis of `outputs` and one of
 * `terms`, each unless it is 1. */
sf_status sf_coordinates_attach(const sf_coordinates *coordinates, hid_t file, const char *path,
                                size_t outputs, size_t terms, sf_error *error);

#endif
