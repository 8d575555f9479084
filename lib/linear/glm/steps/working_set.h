/* Steps for the elastic net and for the multinomial, from a Hessian that every rank holds whole.
 *
 * With many columns it covers only a working set of them: those that are not 0, and those that the
 * gradient pulls hardest. Along a path it is corrected from the gradients by the BFGS formula, and
 * summed anew only when that serves badly. Beside a column of many levels it is sparse
 * instead: it then covers all columns, and is never corrected. */
#ifndef SF_LINEAR_GLM_STEPS_WORKING_SET_H
#define SF_LINEAR_GLM_STEPS_WORKING_SET_H

#include "linear/glm/steps/stepper.h"

/* In a working set: columns, and unknowns of all outputs together. */
enum { SF_MAX_WORKING_COLUMNS = 4096, SF_MAX_WORKING_UNKNOWNS = 8192 };

/* Nothing here is collective. */
sf_stepper *sf_working_set_create(const sf_glm *glm);

/* The most columns in a set. */
size_t sf_working_set_limit(size_t outputs);

/* `design` is null until the levels are known. */
bool sf_working_set_is_sparse(const sf_design *design, size_t outputs);

/* Unless it is sparse, whether the set is all columns from the start. */
bool sf_working_set_is_whole(const sf_linear_settings *settings, size_t columns, size_t dense);

/* Refuses a model that needs all its columns at once, and has too many. */
sf_status sf_working_set_check(const sf_glm *glm, sf_error *error);

#endif
