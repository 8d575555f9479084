/* A boosted model in float32, in which XGBoost compares and sums. Nothing here is collective. */
#ifndef SF_EXPORT_FLOAT32_H
#define SF_EXPORT_FLOAT32_H

#include "model/trees/boosted.h"

/* Always finite. */
float sf_float32_nearest(double value);

/* Of a split on numbers: XGBoost sends a float32 left if it is below this. */
float sf_float32_threshold(const sf_branch *branch, const sf_feature_bins *feature);

/* Refuses a model whose cuts or values float32 cannot hold, and warns of cuts that it blurs. */
sf_status sf_float32_check(const sf_boosted_model *model, sf_error *error);

#endif
