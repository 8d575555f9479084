/* Least squares and Poisson regression with fixed effects: what takes the place of the stage
 * `linear` in a job with [linear] absorb. */
#ifndef SF_LINEAR_ABSORB_ABSORB_H
#define SF_LINEAR_ABSORB_ABSORB_H

#include "stage/stage.h"

extern const sf_stage_type sf_absorb_stage;

#endif
