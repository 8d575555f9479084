/* Predictions and SHAP values from the results of the trees stage. */
#ifndef SF_MODEL_TREES_PREDICTOR_H
#define SF_MODEL_TREES_PREDICTOR_H

#include "model/predictor.h"

/* What it loads starts with an sf_boosted_model, but its functions take only what it has loaded. */
extern const sf_model_type sf_trees_model_type;

#endif
