/* Principal components as a model, whose outputs are the scores of a row. */
#ifndef SF_LINEAR_COVARIANCE_SCORES_H
#define SF_LINEAR_COVARIANCE_SCORES_H

#include "model/predictor.h"

extern const sf_model_type sf_components_model_type;

#endif
