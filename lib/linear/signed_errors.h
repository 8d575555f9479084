/* Standard errors of least squares under weights that may be negative.
 *
 * Such weights are no precisions, so the classical errors mean nothing. The sandwich
 * A⁻¹·(Σw²r²·xxᵀ)·A⁻¹, with A = Σw·xxᵀ, holds for any weights. It takes a pass of its own, after
 * the coefficients are final. Functions are collective unless they say otherwise. */
#ifndef SF_LINEAR_SIGNED_ERRORS_H
#define SF_LINEAR_SIGNED_ERRORS_H

#include "linear/fit.h"

typedef struct sf_signed_errors sf_signed_errors;

/* Not collective. Whether the fit has signed weights, a ridge of 0, and rows to read. */
bool sf_signed_errors_are_wanted(const sf_fit *fit);

/* `gram` is the fit's own. */
sf_signed_errors *sf_signed_errors_create(sf_fit *fit, const sf_gram *gram);
void sf_signed_errors_destroy(sf_signed_errors *self); /* accepts null */

/* Not collective. `roots` marks the rows to use. */
void sf_signed_errors_fold(sf_signed_errors *self, const sf_rows *rows, const double *roots);
void sf_signed_errors_merge(sf_signed_errors *self);

/* Sets the fit's `sandwich`. */
void sf_signed_errors_finish(const sf_signed_errors *self);

void sf_signed_errors_save(const sf_signed_errors *self, sf_record *state);
sf_status sf_signed_errors_restore(sf_signed_errors *self, const sf_record *state, sf_error *error);

#endif
