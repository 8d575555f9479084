/* Linear models that take several passes: every family but least squares, the elastic net, and any
 * model with folds. */
#ifndef SF_LINEAR_GLM_GLM_H
#define SF_LINEAR_GLM_GLM_H

#include "stage/stage.h"

/* It writes /linear in place of sf_linear_stage; see sf_linear_is_iterated. */
extern const sf_stage_type sf_glm_stage;

#endif
