/* ScaLAPACK on block-cyclic matrices. Every function is collective over the whole team, and gives
 * every rank the same result. R is the upper triangle in a matrix's leading rows and columns. */
#ifndef SF_LINEAR_ALGEBRA_SCALAPACK_H
#define SF_LINEAR_ALGEBRA_SCALAPACK_H

#include "linear/algebra/matrix.h"

/* Not collective. How many of the `rows` of each rank's panel to stack at a time. A rank of the
 * grid then receives less than two panels, so that its share fits its memory, and also the 32-bit
 * byte counts of ScaLAPACK's redistribution. */
size_t sf_matrix_stack_step(const sf_grid *grid, size_t rows);

/* Stacks every rank's dense `panel` of the same shape; `ranks` is a grid of all of them, in a
 * column. */
sf_matrix *sf_matrix_stack(sf_grid *grid, const sf_grid *ranks, const double *panel, size_t stride,
                           size_t rows, size_t columns);

/* The upper triangle of C += AᵀA. */
void sf_matrix_add_products(sf_matrix *c, const sf_matrix *a);

/* Replaces the upper triangle of a symmetric A by R, with RᵀR = A. Returns SF_NOT_FOUND, or else
 * the first column at which A is not positive definite. */
size_t sf_matrix_cholesky(sf_matrix *a);

/* Estimates of ‖R‖₂ and ‖R⁻¹‖₂, from below. */
double sf_matrix_upper_norm(const sf_matrix *r, size_t order);
double sf_matrix_inverse_norm(const sf_matrix *r, size_t order);

typedef enum {
    SF_MULTIPLY,            /* B = R·B */
    SF_MULTIPLY_TRANSPOSED, /* B = Rᵀ·B */
    SF_DIVIDE,              /* B = R⁻¹·B */
    SF_DIVIDE_TRANSPOSED,   /* B = R⁻ᵀ·B */
    SF_DIVIDE_RIGHT         /* B = B·R⁻¹ */
} sf_triangular;

/* Acts on B's first `order` rows, or for SF_DIVIDE_RIGHT its first `order` columns. */
void sf_matrix_apply_upper(const sf_matrix *r, size_t order, sf_triangular operation, sf_matrix *b);

void sf_matrix_invert_upper(sf_matrix *r, size_t order);

/* A·P = Q·R, for rows ≥ columns. Leaves R in A and Qᵀ·B in B, and returns the column of A that each
 * column of R stands for. */
size_t *sf_matrix_pivoted_qr(sf_matrix *a, sf_matrix *b);

/* The shortest X with A·X = B, for A of full rank and rows ≤ columns. B has at least as many rows
 * as A has columns, and receives X. Destroys A. */
void sf_matrix_shortest_solution(sf_matrix *a, sf_matrix *b);

/* The eigenvectors of a symmetric A, from its upper triangle, which it destroys. `values` is
 * [order], and rises. Null if the iteration fails. */
sf_matrix *sf_matrix_eigenvectors(sf_matrix *a, double *values);

#endif
