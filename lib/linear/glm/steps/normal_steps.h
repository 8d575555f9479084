/* Steps for one output with no penalty but a ridge, from the normal equations of the design. Many
 * levels and many columns cost them what they cost least squares. */
#ifndef SF_LINEAR_GLM_STEPS_NORMAL_STEPS_H
#define SF_LINEAR_GLM_STEPS_NORMAL_STEPS_H

#include "linear/glm/steps/stepper.h"

/* Not collective. */
sf_stepper *sf_normal_steps_create(const sf_glm *glm);

#endif
