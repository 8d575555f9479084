/* The shape of each spline and polynomial in a fitted model, for plots. Not collective. */
#ifndef SF_LINEAR_CURVES_H
#define SF_LINEAR_CURVES_H

#include "linear/datasets.h"

/* Writes the group `curves`, if some term is a basis by itself. `coefficients` is
 * [outputs][shown_count]. */
void sf_linear_write_curves(const sf_linear_datasets *out, const double *coefficients);

#endif
