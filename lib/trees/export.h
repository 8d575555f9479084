/* A model in XGBoost's JSON format. Nothing here is collective. */
#ifndef SF_TREES_EXPORT_H
#define SF_TREES_EXPORT_H

#include "core/buffer.h"
#include "stage/levels.h"

/* How every such text begins. */
#define SF_XGBOOST_OPENING "{\"learner\":{\"attributes\":{\"shardfit_version\":"

/* Appends the model in `group`, the /trees of some results, to `text`. Refuses one that XGBoost
 * cannot express, and logs what it expresses less well. */
sf_status sf_trees_export_xgboost(const sf_record *group, const sf_levels *levels, sf_buffer *text,
                                  sf_error *error);

#endif
