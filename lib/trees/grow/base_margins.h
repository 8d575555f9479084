/* The best constant prediction, from which boosting starts. */
#ifndef SF_TREES_GROW_BASE_MARGINS_H
#define SF_TREES_GROW_BASE_MARGINS_H

#include "trees/shards.h"

/* Collective. The model has no trees, and its margins and those of the shards are 0. Sets them. */
void sf_base_margins_fit(const sf_shards *shards, sf_boosted_model *model);

#endif
