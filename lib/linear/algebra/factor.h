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

/* What a factor of another kind has in place of R. The functions below say what they do. */
typedef struct {
    void (*destroy)(void *state);
    void (*solve)(const void *state, double *sides, size_t count);
    double *(*inverse_diagonal)(void *state);
} sf_factor_methods;

/* Arrays are [count]. Solutions are [target_count][count]. */
typedef struct {
    const sf_system *system;
    sf_matrix *r;
    size_t *order;   /* the column that each of R's stands for */
    size_t rank;     /* masked columns included */
    double *units;   /* by which columns were multiplied, to bring the diagonal to 1 */
    bool *dependent; /* involved in a dependence */
    double *solutions, *residuals;    /* the second is [target_count]: ‖y − X·β‖² */
    double condition;                 /* of X with its ridge, estimated */
    const sf_factor_methods *methods; /* null if it has R */
    void *state;
} sf_factor;

/* For other kinds; not collective. One with its units, an infinite condition, and no solutions. */
sf_factor sf_factor_create(const sf_system *system);

/* Not collective. Whether ‖R⁻¹‖ shows that no column is within its tolerance of the others' span.
 */
bool sf_factor_is_resolved(const sf_factor *factor, double inverse_norm);

/* Not collective. ‖y − X·β‖² for a solution of the normal equations, from that target's column of
 * the Gram matrix. */
double sf_system_residual(const sf_system *system, const double *moments, size_t target,
                          const double *beta);

/* Not collective. A column is involved in a dependence if it has a greater share than this in a
 * column of that tolerance. */
double sf_factor_least_share(double tolerance);

/* Takes over `gram`, the upper triangle for [X Y]. Where columns are too close to tell whether they
 * are dependent, the condition is infinite, and there are no solutions. */
sf_factor sf_factor_from_gram(const sf_system *system, sf_matrix *gram);

/* Dependent columns get the solution of least norm. */
sf_factor sf_factor_from_rows(const sf_system *system, const sf_matrix *rows);

void sf_factor_free(sf_factor *factor); /* accepts {0} */

/* Solves the system, in its independent columns, for `count` right-hand sides in place. */
void sf_factor_solve(const sf_factor *factor, double *sides, size_t count);

/* [count] The diagonal of the inverse, likewise; 0 past the rank. Destroys R. */
double *sf_factor_inverse_diagonal(sf_factor *factor);

/* [count − rank][count] Each column past the rank of R, less its fit by those within it. */
double *sf_factor_null_vectors(const sf_factor *factor);

/* The triangular factor of [X Y] takes two passes (shifted CholeskyQR2). The first Gram matrix
 * gives a preconditioner P; the second is that of [X Y]·P⁻¹. Both functions take over their
 * matrices. */
sf_matrix *sf_factor_preconditioner(sf_matrix *gram);
sf_matrix *sf_factor_rows(sf_matrix *second_gram, sf_matrix *preconditioner);

#endif
