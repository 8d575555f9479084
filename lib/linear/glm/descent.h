/* Minimises a quadratic with the elastic net's penalty, on one rank's own arrays.
 *
 * Coordinate descent finds which unknowns are 0. Where it would be slow to settle the others, a
 * Cholesky factor of their equations does that. Threads may call these functions at once. */
#ifndef SF_LINEAR_GLM_DESCENT_H
#define SF_LINEAR_GLM_DESCENT_H

#include <stdbool.h>
#include <stddef.h>

/* Arrays are [count]. The penalty is Σ l1·|x| + l2·x² / 2; an infinite l1 keeps an unknown. */
typedef struct {
    size_t count;
    const double *matrix; /* [count][count] symmetric, and positive semidefinite */
    const double *l1, *l2;
} sf_quadratic;

/* Moves `unknowns` to the minimum, to within about `accuracy` of the way. `slopes` is the negative
 * gradient of the quadratic alone at the unknowns, before and after. False if it has not settled.
 */
bool sf_quadratic_minimise(const sf_quadratic *quadratic, double accuracy, double *unknowns,
                           double *slopes);

/* Sets `product` to matrix·vector, and returns vectorᵀ·product. */
double sf_quadratic_form(const sf_quadratic *quadratic, const double *vector, double *product);

/* [count][count] The inverse of the matrix of the unknowns that are not kept, and 0 for the others.
 * Marks the unknowns that it does not determine, and gives its rank. The caller frees it. */
double *sf_quadratic_invert(const sf_quadratic *quadratic, bool *dependent, size_t *rank);

#endif
