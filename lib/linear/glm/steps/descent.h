/* Minimises a quadratic with the elastic net's penalty, on one rank's own arrays.
 *
 * Coordinate descent finds which unknowns are 0. Where it would be slow to settle the others, a
 * Cholesky factor of their equations does that. Conjugate gradients take its place for a
 * large ridge. Threads may call these functions at once. */
#ifndef SF_LINEAR_GLM_STEPS_DESCENT_H
#define SF_LINEAR_GLM_STEPS_DESCENT_H

#include "kernels/kernels.h"
#include "linear/glm/steps/sparse_rows.h"

/* Arrays are [count]. The penalty is Σ l1·|x| + l2·x² / 2; an infinite l1 keeps an unknown. */
typedef struct {
    size_t count;
    const double *matrix; /* [count][count] symmetric, and positive semidefinite */
    const double *l1, *l2;
    const sf_kernels *kernels; /* these two are for its factors and large products */
    size_t threads;
    const sf_sparse_rows *sparse; /* stands for a matrix that is null */
} sf_quadratic;

typedef struct {
    bool has_settled;
    size_t rank; /* if nothing that can move has a penalty; the other unknowns have not moved */
} sf_descent_outcome;

/* Moves `unknowns` to the minimum, to within about `accuracy` of the way. `slopes` is the negative
 * gradient of the quadratic alone at the unknowns, before and after. */
sf_descent_outcome sf_quadratic_minimise(const sf_quadratic *quadratic, double accuracy,
                                         double *unknowns, double *slopes);

/* Sets `product` to matrix·vector, and returns vectorᵀ·product. */
double sf_quadratic_form(const sf_quadratic *quadratic, const double *vector, double *product);

/* For one without a penalty. Sets `diagonal` to that of the inverse, multiplies the `count` vectors
 * of `sides` by the inverse, and returns its rank. An unknown that is kept, or that depends on
 * those before it, has only zeros there. */
size_t sf_quadratic_invert(const sf_quadratic *quadratic, double *diagonal, double *sides,
                           size_t count);

#endif
