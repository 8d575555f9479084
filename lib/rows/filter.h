/* Gathers the rows that [input] where chooses into a tile of their own. Each thread has its own
 * filter. Not collective. */
#ifndef SF_ROWS_FILTER_H
#define SF_ROWS_FILTER_H

#include "rows/tile.h"

typedef struct sf_filter sf_filter;

/* For a table that has a filter. It borrows `wanted`, [columns]. */
sf_filter *sf_filter_create(const sf_table *table, const sf_kernels *kernels, const bool *wanted);

/* Accepts null. */
void sf_filter_destroy(sf_filter *filter);

/* `all` has the working columns too, and gives up its copied cells. The result is valid until the
 * next call. */
sf_tile *sf_filter_apply(sf_filter *filter, const sf_tile *all);

#endif
