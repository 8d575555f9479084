/* The second pass of a design with keyed blocks. Functions are collective.
 *
 * A dense second pass would cost a row the square of the number of levels. But columns of levels
 * are well conditioned among themselves. They stay as they are, in the head, and only the others,
 * the tail, go through the pass: each less its fit by the head, and preconditioned. */
#ifndef SF_LINEAR_SOLVE_PROJECTION_H
#define SF_LINEAR_SOLVE_PROJECTION_H

#include "linear/algebra/factor.h"
#include "linear/gram/gram.h"

/* The first Gram matrix, and its scales. Arrays are [design.count + targets]. They outlive the
 * projection. */
typedef struct {
    const sf_gram *gram;
    const double *centres, *factors;
    const double *tolerances; /* [design.count] */
} sf_first_pass;

typedef struct sf_projection sf_projection;

/* For ridges up to `largest_ridge`. Null if the levels themselves are ill-conditioned. */
sf_projection *sf_projection_create(sf_first_pass first, double largest_ridge);
void sf_projection_destroy(sf_projection *self); /* accepts null */

/* These three are not collective. The pass folds into the matrix. */
sf_gram *sf_projection_gram(const sf_projection *self);
double sf_projection_largest_ridge(const sf_projection *self);
double sf_projection_growth(const sf_projection *self); /* of rounding, in the head */

/* After the pass. Like sf_factor_from_rows. */
sf_factor sf_projection_factor(const sf_projection *self, const sf_system *system);

/* With the matrix. */
void sf_projection_save(const sf_projection *self, sf_record *state);
sf_projection *sf_projection_restore(sf_first_pass first, const sf_record *state, sf_error *error);

#endif
