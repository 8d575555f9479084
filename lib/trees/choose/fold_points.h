/* A sample of one fold's predictions for its own rows, which the results sum up for `report`. */
#ifndef SF_TREES_CHOOSE_FOLD_POINTS_H
#define SF_TREES_CHOOSE_FOLD_POINTS_H

#include "trees/shards.h"

/* Collective. Writes "points", as model/explain/sampled.h has them, for the held-out rows of the
 * fold's shards. All folds together get as many as one model would. */
void sf_fold_points_write(const sf_shards *shards, size_t fold_count, sf_record *group);

#endif
