/* The variances of the design's own coefficients, from a Hessian of the substituted columns. */
#ifndef SF_LINEAR_GLM_STEPS_PRECISION_H
#define SF_LINEAR_GLM_STEPS_PRECISION_H

#include "linear/glm/steps/stepper.h"

/* Collective. For a fit without a penalty that has converged. */
void sf_precision_find(sf_stepper *stepper, const sf_penalty *penalty, sf_precision *precision);

#endif
