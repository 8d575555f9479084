/* Triangular factors of a ridge system, and what they give. Every function is collective.
 *
 * The columns of X and Y are scaled to unit length. The system is XᵀX + diag(penalties), and its
 * factor comes either from the Gram matrix, by Cholesky, or from the triangular factor of [X Y], by
 * a pivoted QR factorisation that also decides the rank. The second does not square the condition.
 */
#ifndef SF_LINEAR_ALGEBRA_FACTOR_H
#define SF_LINEAR_ALGEBRA_FACTOR_H

#include "linear/algebra/matrix.h"

/* Arrays are [count]. */
typedef struct {
    size_t count, target_count;
    double *penalties;
    double *tolerances; /* a column that is this close to the others' span depends on them */
    bool *masked;       /* left out: it stands as a unit column apart from all others */
} sf_system;

/* Arrays are [count]. Solutions are [target_count][count]. */
typedef struct {
    const sf_system *system;
    sf_matrix *r;
    size_t *order;   /* the column that each of R's stands for */
    size_t rank;     /* masked columns included */
    double *units;   /* by which columns were multiplied, to bring the diagonal to 1 */
    bool *dependent; /* involved in a dependence */
    double *solutions, *residuals; /* the second is [target_count]: ‖y − X·β‖² */
    double condition;              /* of X with its ridge, estimated */
} sf_factor;

/* Takes over `gram`, the upper triangle for [X Y]. Where columns are too close to tell whether they
 * are dependent, the condition is infinite, and there are no solutions. */
sf_factor sf_factor_from_gram(const sf_system *system, sf_matrix *gram);

/* Dependent columns get the solution of least norm. */
sf_factor sf_factor_from_rows(const sf_system *system, const sf_matrix *rows);

void sf_factor_free(sf_factor *factor);

/* Solves the system, in its independent columns, for `count` right-hand sides in place. */
void sf_factor_solve(const sf_factor *factor, double *sides, size_t count);

/* [count] The diagonal of the inverse, likewise; 0 past the rank. Destroys R. */
double *sf_factor_inverse_diagonal(sf_factor *factor);

/* The triangular factor of [X Y] takes two passes (shifted CholeskyQR2). The first Gram matrix
 * gives a preconditioner P; the second is that of [X Y]·P⁻¹. Both functions take over their
 * matrices. */
sf_matrix *sf_factor_preconditioner(sf_matrix *gram);
sf_matrix *sf_factor_rows(sf_matrix *second_gram, sf_matrix *preconditioner);

#endif
