/* The setting [trees] monotone, and the bounds that it puts on nodes. Not collective. */
#ifndef SF_TREES_GROW_MONOTONE_H
#define SF_TREES_GROW_MONOTONE_H

#include "kernels/tree_types.h"
#include "table/columns/schema.h"

/* From items such as "area:+1" to `directions`, [features], which start as 0. */
sf_status sf_monotone_directions(const sf_strings *items, const sf_schema *schema,
                                 double *directions, sf_error *error);

/* Divides a node's bounds between its children, whose weights are within them. */
void sf_bounds_divide(sf_bounds bounds, double direction, const double weights[2],
                      sf_bounds children[2]);

#endif
