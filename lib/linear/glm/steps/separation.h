/* The refusal of data that a model can fit ever better without end. Not collective. */
#ifndef SF_LINEAR_GLM_STEPS_SEPARATION_H
#define SF_LINEAR_GLM_STEPS_SEPARATION_H

#include "model/linear/terms.h"

/* The last step of such a fit. */
typedef struct {
    const sf_linear_terms *terms;
    size_t outputs;
    const double *step;      /* [outputs][design.count + 1], with the intercept last */
    const double *variances; /* [design.count] of the columns */
} sf_runaway;

/* Names the columns whose coefficients run away, the fastest first, and offers a penalty. */
sf_status sf_refuse_separation(sf_runaway runaway, sf_error *error);

#endif
