/* The normal equations of some of a design's columns, factored on the first rank with the same bits
 * on any layout. Every function is collective, and gives all ranks the same result, unless it says
 * otherwise.
 *
 * The widest block of levels comes first, since its part of the matrix is diagonal. Then come the
 * intercept, which does the centring, the other indicators, and the rest. Vectors are
 * [design.count], in the units of the products, and 0 outside the columns that are kept. */
#ifndef SF_LINEAR_SOLVE_ELIMINATION_H
#define SF_LINEAR_SOLVE_ELIMINATION_H

#include "linear/gram/gram.h"

/* Arrays are [design.count]. */
typedef struct {
    const bool *chosen;
    const double *penalties; /* or null */

    /* A column is skipped unless more than this share of its square is outside the span of those
     * before it. */
    const double *floors;
} sf_elimination_plan;

typedef struct sf_elimination sf_elimination;

/* `gram` has a design, and `products` are its own, scaled at will. */
sf_elimination *sf_elimination_create(const sf_gram *gram, const sf_products *products,
                                      sf_elimination_plan plan);
void sf_elimination_destroy(sf_elimination *self); /* not collective; accepts null */

/* Not collective. On the first rank. */
double sf_elimination_bytes(const sf_context *context, const sf_design *design);

/* Not collective. [design.count + 1] The chosen columns that were skipped, and last the intercept.
 */
const bool *sf_elimination_skipped(const sf_elimination *self);

/* In place, for `sides` that are `stride` apart. */
void sf_elimination_solve(const sf_elimination *self, double *sides, size_t count, size_t stride);

/* Sets `vectors`, [skipped][design.count], to each skipped column less its fit by those before it.
 */
void sf_elimination_null_vectors(const sf_elimination *self, double *vectors);

/* The caller frees it. */
double *sf_elimination_inverse_diagonal(const sf_elimination *self);

/* Not collective. Sets the floors of the indicators, for `products` that were scaled by `factors`,
 * just above the rounding of a dependent one. Returns whether no other can come that close: an
 * indicator that does not depend on the others differs from them by about a whole row. */
bool sf_elimination_set_floors(const sf_design *design, const sf_products *products,
                               const double *factors, double *floors);

#endif
