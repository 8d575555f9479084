/* Least squares from Gram matrices. Every function is collective.
 *
 * A Gram matrix squares the condition, so `sf_solve_directly` declines when that would cost digits.
 * The caller then passes over the rows again, for the Gram matrix of [X y]·R⁻¹, where R is the
 * preconditioner. That gives the triangular factor of [X y] as accurately as a QR factorisation of
 * the rows would (shifted CholeskyQR2), and `sf_solve_carefully` works from there. */
#ifndef SF_LINEAR_SOLVE_H
#define SF_LINEAR_SOLVE_H

#include "linear/matrix.h"

/* Minimises ‖y − X·β‖² + Σ penalties[j]·β[j]², scaled so that XᵀX + penalties has a unit diagonal
 * and ‖y‖ = 1. A Gram matrix has order count + 1, with y last. */
typedef struct {
    size_t count; /* at least 1 */
    const double *penalties;
    const double *tolerances; /* a column that is this close to the others' span depends on them */
    sf_entry *entry;
    const void *context;
    double rounding; /* how many times rounder its entries are than a double's own */
} sf_problem;

typedef struct {
    double *coefficients; /* [count] */
    bool *dependent;      /* [count] */
    double residual;      /* ‖y − X·β‖² */
    double condition;     /* of X, estimated */
    size_t rank;
} sf_solution;

/* `solution` has its arrays already. Returns false if a second pass is needed. */
bool sf_solve_directly(const sf_grid *grid, const sf_problem *problem, sf_solution *solution);

/* Dense and upper triangular, of order count + 1. The caller frees it. */
double *sf_solve_preconditioner(const sf_grid *grid, const sf_problem *problem);

/* Here the problem's entries are those of the second pass. Dependent columns get the solution of
 * least norm. */
void sf_solve_carefully(const sf_grid *grid, const sf_problem *problem,
                        const double *preconditioner, sf_solution *solution);

#endif
