/* The datasets of a table as the columns of a cube, which has a row for each cell of its
 * dimensions. The caller holds the HDF5 lock. */
#ifndef SF_TABLE_CUBE_CUBE_H
#define SF_TABLE_CUBE_CUBE_H

#include "table/cube/axes.h"
#include "table/foreign/conventions.h"
#include "table/source/request.h"

/* If the request makes the table a cube, this sets `cube`, turns each dataset into a column of it
 * or sets it aside, and adds the coordinates that the layout lacks. Else it changes nothing. */
sf_status sf_cube_arrange(hid_t file, const sf_source_request *request, sf_layout *layout,
                          sf_axes *cube, sf_error *error);

/* Those of a variable of two dimensions or more, if there is one: of one that the request names, or
 * else of those that hold most of the wanted cells. The caller clears their names. */
sf_axes sf_cube_suggest(const sf_layout *layout, const sf_source_request *request);

#endif
