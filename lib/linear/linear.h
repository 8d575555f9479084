/* The stages that work from a Gram matrix. */
#ifndef SF_LINEAR_LINEAR_H
#define SF_LINEAR_LINEAR_H

#include "linear/settings.h"
#include "stage/stage.h"

/* /linear: weighted least squares and ridge regression. */
extern const sf_stage_type sf_linear_stage;

/* /covariance: covariance, correlation and principal components of the numeric features. */
extern const sf_stage_type sf_covariance_stage;

#endif
