/* The stages that work from a Gram matrix, for each group. */
#ifndef SF_LINEAR_GROUPED_STAGES_H
#define SF_LINEAR_GROUPED_STAGES_H

#include "stage/stage.h"

/* /groups/covariance and /groups/linear. */
extern const sf_stage_type sf_grouped_covariance_stage, sf_grouped_linear_stage;

#endif
