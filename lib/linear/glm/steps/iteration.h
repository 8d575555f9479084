/* One model's way by Newton's method, with a pass for each step: the fit to all rows or that of a
 * fold, through every penalty of a path; or the constant model. Several share each pass.
 *
 * After `begin`, and until it is done: `fold` every training batch, `merge`, and `advance`.
 * Functions are collective unless they say otherwise. */
#ifndef SF_LINEAR_GLM_STEPS_ITERATION_H
#define SF_LINEAR_GLM_STEPS_ITERATION_H

#include "linear/glm/steps/stepper.h"

typedef struct sf_iteration sf_iteration;

/* Not collective. Both take over `moments`. The first writes its solutions into the path. */
sf_iteration *sf_iteration_create(sf_glm_path *path, size_t fit, sf_fit_moments moments,
                                  int64_t rows);
sf_iteration *sf_iteration_create_constant(const sf_glm *glm, sf_fit_moments moments);
void sf_iteration_destroy(sf_iteration *self); /* accepts null */

/* A negative binomial's α, and whether it is to be estimated from there. */
typedef struct {
    double value;
    bool is_free;
} sf_alpha;

sf_status sf_iteration_begin(sf_iteration *self, const double *parameters, sf_alpha alpha,
                             sf_error *error);

/* Not collective; threads may call it at once. */
void sf_iteration_fold(sf_iteration *self, const sf_glm_batch *batch, sf_workspace *space);

void sf_iteration_flush(sf_iteration *self);
void sf_iteration_merge(sf_iteration *self);

/* For a fit without a penalty, after a merge. A Gram matrix of its columns if that pass was the
 * first and gave every row a weight, or else null. */
const sf_gram *sf_iteration_first_gram(const sf_iteration *self);

/* Refuses separated data, and a fit that does not converge. */
sf_status sf_iteration_advance(sf_iteration *self, sf_error *error);

/* Not collective. How many of its penalties it has solved for, and whether that is all. */
size_t sf_iteration_position(const sf_iteration *self);
bool sf_iteration_is_done(const sf_iteration *self);

/* Not collective. Once it is done: its last solution, which it owns, and the α there. */
const double *sf_iteration_solution(const sf_iteration *self, double *alpha);

/* Once an unpenalised fit to all rows is done. */
void sf_iteration_invert(sf_iteration *self, sf_precision *precision);

/* `restore` stands in for `begin`. */
void sf_iteration_save(const sf_iteration *self, sf_record *state);
sf_status sf_iteration_restore(sf_iteration *self, const sf_record *state, sf_error *error);

#endif
