/* A model in XGBoost's JSON format. Nothing here is collective. */
#ifndef SF_EXPORT_XGBOOST_H
#define SF_EXPORT_XGBOOST_H

#include "core/buffer.h"
#include "rows/levels.h"

/* How every such text begins. */
#define SF_XGBOOST_OPENING "{\"learner\":{\"attributes\":{\"shardfit_version\":"

/* Appends the model in `group`, the /trees of some results, to `text`. Refuses one that XGBoost
 * cannot express, and logs what it expresses less well. `levels` are those of the schema's columns.
 * `definitions`, each as "NAME = EXPRESSION", are those that the features need. */
sf_status sf_xgboost_write(const sf_record *group, const sf_schema *schema, const sf_levels *levels,
                           const sf_strings *definitions, sf_buffer *text, sf_error *error);

#endif
