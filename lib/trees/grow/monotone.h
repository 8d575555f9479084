/* The setting [trees] monotone. Not collective. */
#ifndef SF_TREES_GROW_MONOTONE_H
#define SF_TREES_GROW_MONOTONE_H

#include "table/columns/schema.h"

/* From items such as "area:+1" to `directions`, [features], which start as 0. */
sf_status sf_monotone_directions(const sf_strings *items, const sf_schema *schema,
                                 double *directions, sf_error *error);

#endif
