/* The weighted normal equations of a design, in the data's own units, for a model that solves them
 * again and again and so corrects its own rounding. They have the same bits on any layout unless
 * the Gram matrix is wide. Functions are collective unless they say otherwise.
 *
 * Vectors are [design.count + 1], with the intercept last; without one, that entry comes out as 0.
 * So do those of columns that are unseen, aliased, or references without a penalty. */
#ifndef SF_LINEAR_NORMAL_H
#define SF_LINEAR_NORMAL_H

#include "linear/gram/gram.h"

typedef struct sf_normal sf_normal;

/* `gram` is merged, its plan has terms with their roles, and it is centred if there is an
 * intercept. `penalties`, [design.count] or null, add to its diagonal. Neither is needed
 * afterwards. */
sf_normal *sf_normal_create(const sf_gram *gram, const double *penalties);

/* Without penalties. A column without levels is aliased unless more than its entry in `floors`,
 * [design.count], of its square lies outside the span of those before it. */
sf_normal *sf_normal_create_with_floors(const sf_gram *gram, const double *floors);

void sf_normal_destroy(sf_normal *self); /* accepts null */

/* Not collective. [design.count] The columns that are constant, or that depend on others as nearly
 * as a Gram matrix can tell. Of those that depend on each other, the last is aliased; indicators
 * count as coming first. */
const bool *sf_normal_aliased(const sf_normal *self);

/* Not collective. The columns that are fitted, without the intercept. */
size_t sf_normal_rank(const sf_normal *self);

/* An estimate for the centred and scaled columns. It costs several solves. */
double sf_normal_condition(const sf_normal *self);

/* Solves for `count` vectors in place. */
void sf_normal_solve(const sf_normal *self, double *sides, size_t count);

/* Sets `vector` to an aliased column that is not constant, less its fit by those that are not
 * aliased. All are taken about their means if there is an intercept, whose entry is 0. */
void sf_normal_residual(const sf_normal *self, size_t column, double *vector);

/* The caller frees it. */
double *sf_normal_inverse_diagonal(const sf_normal *self);

#endif
