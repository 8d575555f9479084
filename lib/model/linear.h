/* A fitted linear model, as much of it as predictions need. Nothing here is collective. */
#ifndef SF_MODEL_LINEAR_H
#define SF_MODEL_LINEAR_H

#include "model/predictor.h"
#include "model/terms.h"

extern const sf_model_type sf_linear_model_type;

#endif
