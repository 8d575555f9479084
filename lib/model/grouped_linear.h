/* The linear models of all groups, as much of them as predictions need. */
#ifndef SF_MODEL_GROUPED_LINEAR_H
#define SF_MODEL_GROUPED_LINEAR_H

#include "model/predictor.h"

extern const sf_model_type sf_grouped_linear_model_type;

#endif
