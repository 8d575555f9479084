/* Block-cyclic matrices, and ScaLAPACK on them.
 *
 * Every function is collective over the whole team, and gives every rank the same result. A rank
 * outside the grid holds no entries. Dense arrays are column-major, and the caller frees them. */
#ifndef SF_LINEAR_MATRIX_H
#define SF_LINEAR_MATRIX_H

#include "runtime/team.h"

enum { SF_MATRIX_BLOCK = 64 };

typedef struct {
    const sf_team *team;
    int context, rows, columns;
    int row, column; /* this rank's, or −1 */
} sf_grid;

/* On the first rows × columns ranks. */
sf_grid sf_grid_create(const sf_team *team, size_t rows, size_t columns);
void sf_grid_destroy(sf_grid *grid);

typedef struct {
    const sf_grid *grid;
    int rows, columns, local_rows, local_columns;
    int descriptor[9];
    double *entries;
} sf_matrix;

/* Each rank asks `entry` for those that it holds. */
typedef double sf_entry(const void *context, size_t row, size_t column);
sf_matrix sf_matrix_create(const sf_grid *grid, size_t rows, size_t columns, sf_entry *entry,
                           const void *context);
void sf_matrix_free(sf_matrix *matrix);

/* From a dense array whose columns are `stride` apart. */
sf_matrix sf_matrix_scatter(const sf_grid *grid, size_t rows, size_t columns, const double *dense,
                            size_t stride);

/* With `upper`, what lies below the diagonal is given as 0. */
double *sf_matrix_gather(const sf_matrix *matrix, bool upper);

/* Replaces the upper triangle of a symmetric A by R, with RᵀR = A. Returns false if A is not
 * positive definite. */
bool sf_matrix_cholesky(sf_matrix *a);

/* B = (RᵀR)⁻¹·B. */
void sf_matrix_cholesky_solve(const sf_matrix *r, sf_matrix *b);

/* B = R·B and B = R⁻¹·B, for the upper triangle in as many of R's first rows as B has. */
void sf_matrix_multiply_upper(const sf_matrix *r, sf_matrix *b);
void sf_matrix_divide_upper(const sf_matrix *r, sf_matrix *b);

/* Estimates of ‖R‖₂ and ‖R⁻¹‖₂, from below, for the upper triangle of R's first `order` columns. */
double sf_matrix_upper_norm(const sf_matrix *r, size_t order);
double sf_matrix_inverse_norm(const sf_matrix *r, size_t order);

/* A·P = Q·R, for rows ≥ columns. Leaves R in A's upper triangle and Qᵀ·B in B, and returns the
 * column of A that each column of R stands for. */
size_t *sf_matrix_pivoted_qr(sf_matrix *a, sf_matrix *b);

/* The shortest X with A·X = B, for A of full rank and rows ≤ columns. B has as many rows as A has
 * columns, and receives X. Destroys A. */
void sf_matrix_shortest_solution(sf_matrix *a, sf_matrix *b);

#endif
