/* An sf_factor for a design with keyed blocks, with the same bits on any layout. Collective.
 *
 * Its head is an elimination. A tail, if it has one, holds the columns that a Gram matrix cannot
 * resolve: see projection.h. Indicators that depend on each other, as nested levels do, need none.
 */
#ifndef SF_LINEAR_SOLVE_SPLIT_FACTOR_H
#define SF_LINEAR_SOLVE_SPLIT_FACTOR_H

#include "linear/algebra/factor.h"
#include "linear/solve/elimination.h"

/* Like sf_factor_from_gram, for the products of `gram` scaled by `factors`. */
sf_factor sf_split_factor_from_gram(const sf_system *system, const sf_gram *gram,
                                    const double *factors);

typedef struct {
    size_t count;
    const size_t *columns; /* [count] of the design; they outlive the factor */

    /* [count + targets][design.count] The head's fit to each of those, and to each target. */
    double *fits;

    /* The triangular factor of what those fits leave, the head's penalties included. */
    sf_matrix *rows;
} sf_tail;

/* Like sf_factor_from_rows. Takes over the head, and the tail's fits and rows. */
sf_factor sf_split_factor_from_parts(const sf_system *system, const sf_gram *gram,
                                     const sf_products *products, sf_elimination *head,
                                     sf_tail tail);

#endif
