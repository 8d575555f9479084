/* Block-cyclic matrices on a grid of ranks.
 *
 * Every function is collective over the whole team, and gives every rank the same result. A rank
 * outside the grid holds no entries. Dense arrays are column-major, and the caller frees them. */
#ifndef SF_LINEAR_ALGEBRA_MATRIX_H
#define SF_LINEAR_ALGEBRA_MATRIX_H

#include "runtime/team.h"
#include "store/record.h"

enum { SF_MATRIX_BLOCK = 64 };

/* Grids and matrices are shared: each lasts until its last reference is released. */
typedef struct {
    const sf_team *team;
    int context, rows, columns;
    int row, column; /* this rank's, or −1 */
    size_t references;
} sf_grid;

/* On the first rows × columns ranks. */
sf_grid *sf_grid_create(const sf_team *team, size_t rows, size_t columns);
void sf_grid_release(sf_grid *grid); /* accepts null */

typedef struct {
    sf_grid *grid;
    int rows, columns, local_rows, local_columns;
    int descriptor[9];
    double *entries; /* [local_columns][local_rows] */
    size_t references;
} sf_matrix;

/* Of zeros. */
sf_matrix *sf_matrix_create(sf_grid *grid, size_t rows, size_t columns);
void sf_matrix_release(sf_matrix *matrix); /* accepts null */

/* A copy, cut off or filled with zeros to the new shape. */
sf_matrix *sf_matrix_copy(const sf_matrix *matrix, size_t rows, size_t columns);

/* From a dense array with `rows` rows. */
sf_matrix *sf_matrix_scatter(sf_grid *grid, size_t rows, size_t columns, const double *dense);

/* Replaces each entry by what `map` makes of it. Threads call `map` at once. */
typedef double sf_entry_map(const void *context, size_t row, size_t column, double entry);
void sf_matrix_map(sf_matrix *matrix, sf_entry_map *map, const void *context);

/* [rows] The sum, over each row, of what `map` makes of its entries. */
double *sf_matrix_row_sums(const sf_matrix *matrix, sf_entry_map *map, const void *context);

/* What the entries below the diagonal stand for. */
typedef enum { SF_GENERAL, SF_UPPER, SF_SYMMETRIC } sf_matrix_form;

/* [count][rows] from the column `first`. */
double *sf_matrix_columns(const sf_matrix *matrix, sf_matrix_form form, size_t first, size_t count);
double *sf_matrix_diagonal(const sf_matrix *matrix);

/* Stores a square matrix, a column in each row of the dataset. A large one is not copied: the
 * record holds it, and fetches it piece by piece when it is written. */
void sf_matrix_save(sf_matrix *matrix, sf_matrix_form form, sf_record *group, const char *path);

/* Adds a stored matrix of the given order, from any grid. Entry (i, j) gains the stored entry
 * (origins[i], origins[j]), unless either is SF_NOT_FOUND; null `origins` stand for i and j.
 * With `origins`, both are the upper triangles of symmetric matrices. */
sf_status sf_matrix_add_saved(sf_matrix *matrix, const sf_record *group, const char *path,
                              size_t order, const size_t *origins, sf_error *error);

/* Not collective. Does nothing on a rank that does not hold the entry. */
void sf_matrix_add_entry(sf_matrix *matrix, size_t row, size_t column, double value);

/* Not collective. */
static inline size_t sf_global_index(int local, int process, int processes)
{
    return ((size_t)(local / SF_MATRIX_BLOCK) * (size_t)processes + (size_t)process) *
               SF_MATRIX_BLOCK +
           (size_t)(local % SF_MATRIX_BLOCK);
}

#endif
