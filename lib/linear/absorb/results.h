/* Writing /linear for a model with fixed effects. */
#ifndef SF_LINEAR_ABSORB_RESULTS_H
#define SF_LINEAR_ABSORB_RESULTS_H

#include "linear/absorb/fit.h"

/* Collective. Once the fit is done, which is then of no more use. Also logs what the user should
 * know. */
sf_status sf_effect_fit_write(const sf_effect_fit *fit, sf_record *results, sf_error *error);

#endif
