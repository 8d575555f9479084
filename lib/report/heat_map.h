/* Values on a grid, as coloured squares. A large grid is pooled, so that the page stays small. */
#ifndef SF_REPORT_HEAT_MAP_H
#define SF_REPORT_HEAT_MAP_H

#include "report/chart.h"

/* For the caller to free. */
typedef char *sf_place_namer(const void *context, size_t side, size_t place);

typedef struct {
    const char *title;
    size_t count;   /* above 0 */
    bool is_number; /* rows of numbers rise upwards, and others run downwards */
} sf_heat_side;

typedef struct sf_heat_map sf_heat_map;

/* Side 0 has the rows, and side 1 the columns. */
sf_heat_map *sf_heat_map_create(sf_heat_side rows, sf_heat_side columns);

/* A value that is not finite is passed over. */
void sf_heat_map_add(sf_heat_map *map, size_t row, size_t column, double value);

/* Draws the chart, ends the figure with a caption that starts with `about`, and destroys the map.
 */
void sf_heat_map_finish(FILE *page, sf_heat_map *map, sf_place_namer *name, const void *context,
                        const char *about);

#endif
