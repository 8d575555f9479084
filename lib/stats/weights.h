/* Row weights for the stages that describe the table. Nothing here is collective. */
#ifndef SF_STATS_WEIGHTS_H
#define SF_STATS_WEIGHTS_H

#include "stage/rows.h"

/* The tile's column of weights, or null with a refusal of the first that is missing or out of
 * range. Unlike a model, a description also counts the rows without a target. */
const double *sf_weights_of(const sf_table *table, const sf_tile *tile, sf_error *error);

#endif
