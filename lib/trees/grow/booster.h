/* Boosting rounds over rows in memory: gradients, their fixed point, and a tree for each output. */
#ifndef SF_TREES_GROW_BOOSTER_H
#define SF_TREES_GROW_BOOSTER_H

#include "trees/gpu/gpu.h"

typedef struct sf_booster sf_booster;

/* Collective. The shards are those of `model`, with the margins of its complete rounds.
 * `directions` is [features]. Trees grow on `gpu`, which outlives the booster, or on the CPU if
 * that is null. Null after a failure. */
sf_booster *sf_booster_create(const sf_shards *shards, sf_boosted_model *model,
                              const sf_tree_settings *settings, const double *directions,
                              const sf_gpu *gpu, sf_error *error);

/* Not collective. Leaves the shards with the model's margins. Accepts null. */
void sf_booster_destroy(sf_booster *booster);

/* Collective. Adds the rest of a round to the model, or some of it if it is long. Returns whether
 * the round is complete, and then gives the objective's metric after it. */
bool sf_booster_advance(sf_booster *booster, double scores[SF_USE_COUNT]);

#endif
