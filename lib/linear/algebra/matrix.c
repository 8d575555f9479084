#include "linear/algebra/matrix.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

void Cblacs_get(int, int, int *);
void Cblacs_gridinit(int *, const char *, int, int);
void Cblacs_gridinfo(int, int *, int *, int *, int *);
void Cblacs_gridexit(int);
int numroc_(const int *, const int *, const int *, const int *, const int *);

/* A matrix up to this order is stored like any other array. */
enum { LARGEST_PLAIN_ORDER = 1100 };

sf_grid *sf_grid_create(const sf_team *team, size_t rows, size_t columns)
{
    assert(rows * columns <= team->size);
    sf_grid *grid = sf_alloc(1, sizeof *grid);
    *grid = (sf_grid){team, 0, (int)rows, (int)columns, -1, -1, 1};
    sf_team_need_mpi();
    Cblacs_get(-1, 0, &grid->context);
    Cblacs_gridinit(&grid->context, "Row", grid->rows, grid->columns);
    if (team->rank < rows * columns)
        Cblacs_gridinfo(grid->context, &grid->rows, &grid->columns, &grid->row, &grid->column);
    else
        grid->context = -1;
    return grid;
}

void sf_grid_release(sf_grid *grid)
{
    if (!grid || --grid->references > 0) return;
    if (grid->row >= 0) Cblacs_gridexit(grid->context);
    free(grid);
}

sf_matrix *sf_matrix_create(sf_grid *grid, size_t rows, size_t columns)
{
    const int block = SF_MATRIX_BLOCK, source = 0;
    sf_matrix *a = sf_alloc(1, sizeof *a);
    *a = (sf_matrix){.grid = grid, .rows = (int)rows, .columns = (int)columns, .references = 1};
    grid->references++;
    if (grid->row >= 0) {
        a->local_rows = numroc_(&a->rows, &block, &grid->row, &source, &grid->rows);
        a->local_columns = numroc_(&a->columns, &block, &grid->column, &source, &grid->columns);
    }
    const int stride = a->local_rows > 0 ? a->local_rows : 1;
    const int descriptor[] = {1,     grid->context, a->rows, a->columns, block,
                              block, source,        source,  stride};
    memcpy(a->descriptor, descriptor, sizeof descriptor);
    a->entries =
        sf_alloc_aligned((size_t)stride * sf_max((size_t)a->local_columns, 1), sizeof(double));
    return a;
}

void sf_matrix_release(sf_matrix *matrix)
{
    if (!matrix || --matrix->references > 0) return;
    sf_grid_release(matrix->grid);
    free(matrix->entries);
    free(matrix);
}

static size_t row_of(const sf_matrix *a, int local)
{
    return sf_global_index(local, a->grid->row, a->grid->rows);
}

static size_t column_of(const sf_matrix *a, int local)
{
    return sf_global_index(local, a->grid->column, a->grid->columns);
}

static double *local_column(const sf_matrix *a, int local)
{
    return a->entries + (size_t)local * (size_t)a->local_rows;
}

/* On one grid, an entry has the same local place in a matrix of any shape. */
sf_matrix *sf_matrix_copy(const sf_matrix *matrix, size_t rows, size_t columns)
{
    sf_matrix *copy = sf_matrix_create(matrix->grid, rows, columns);
    const size_t common = sf_min((size_t)copy->local_rows, (size_t)matrix->local_rows);
    for (int j = 0; j < copy->local_columns && j < matrix->local_columns; j++)
        memcpy(local_column(copy, j), local_column(matrix, j), common * sizeof(double));
    return copy;
}

sf_matrix *sf_matrix_scatter(sf_grid *grid, size_t rows, size_t columns, const double *dense)
{
    sf_matrix *a = sf_matrix_create(grid, rows, columns);
    for (int j = 0; j < a->local_columns; j++)
        for (int i = 0; i < a->local_rows; i++)
            local_column(a, j)[i] = dense[column_of(a, j) * rows + row_of(a, i)];
    return a;
}

/* The inverse of sf_global_index; −1 if another process has it. */
static int local_index(size_t global, int process, int processes)
{
    const int block = (int)(global / SF_MATRIX_BLOCK);
    return block % processes == process
               ? block / processes * SF_MATRIX_BLOCK + (int)(global % SF_MATRIX_BLOCK)
               : -1;
}

void sf_matrix_add_entry(sf_matrix *matrix, size_t row, size_t column, double value)
{
    const sf_grid *grid = matrix->grid;
    const int i = local_index(row, grid->row, grid->rows),
              j = local_index(column, grid->column, grid->columns);
    if (i >= 0 && j >= 0) local_column(matrix, j)[i] += value;
}

void sf_matrix_map(sf_matrix *matrix, sf_entry_map *map, const void *context)
{
#pragma omp parallel for num_threads(matrix->grid->team->threads) schedule(dynamic, 8)
    for (int j = 0; j < matrix->local_columns; j++) {
        double *entries = local_column(matrix, j);
        const size_t column = column_of(matrix, j);
        for (int i = 0; i < matrix->local_rows; i++)
            entries[i] = map(context, row_of(matrix, i), column, entries[i]);
    }
}

double *sf_matrix_row_sums(const sf_matrix *matrix, sf_entry_map *map, const void *context)
{
    double *sums = sf_alloc((size_t)matrix->rows, sizeof *sums);
    for (int j = 0; j < matrix->local_columns; j++)
        for (int i = 0; i < matrix->local_rows; i++)
            sums[row_of(matrix, i)] +=
                map(context, row_of(matrix, i), column_of(matrix, j), local_column(matrix, j)[i]);
    sf_team_sum_doubles(matrix->grid->team, sums, (size_t)matrix->rows);
    return sums;
}

/* Each entry is added to zeros only, so the sum over the ranks is exact. */
double *sf_matrix_columns(const sf_matrix *matrix, sf_matrix_form form, size_t first, size_t count)
{
    const size_t rows = (size_t)matrix->rows;
    double *dense = sf_alloc_aligned(rows * count, sizeof *dense);
    for (int j = 0; j < matrix->local_columns; j++) {
        const size_t column = column_of(matrix, j);
        for (int i = 0; column - first < count && i < matrix->local_rows; i++)
            if (form == SF_GENERAL || row_of(matrix, i) <= column)
                dense[(column - first) * rows + row_of(matrix, i)] += local_column(matrix, j)[i];
    }
    for (int i = 0; form == SF_SYMMETRIC && i < matrix->local_rows; i++) {
        const size_t row = row_of(matrix, i);
        for (int j = 0; row - first < count && j < matrix->local_columns; j++)
            if (row < column_of(matrix, j))
                dense[(row - first) * rows + column_of(matrix, j)] += local_column(matrix, j)[i];
    }
    sf_team_sum_doubles(matrix->grid->team, dense, rows * count);
    return dense;
}

double *sf_matrix_diagonal(const sf_matrix *matrix)
{
    const size_t order = sf_min((size_t)matrix->rows, (size_t)matrix->columns);
    double *diagonal = sf_alloc(order, sizeof *diagonal);
    for (int i = 0, j = 0; i < matrix->local_rows && j < matrix->local_columns;) {
        const size_t row = row_of(matrix, i), column = column_of(matrix, j);
        if (row == column) diagonal[row] += local_column(matrix, j)[i];
        i += row <= column;
        j += column <= row;
    }
    sf_team_sum_doubles(matrix->grid->team, diagonal, order);
    return diagonal;
}

typedef struct {
    sf_bulk bulk;
    sf_matrix *matrix;
    sf_matrix_form form;
} held_matrix;

static double *fetch_columns(sf_bulk *bulk, size_t first, size_t count, sf_error *error)
{
    (void)error;
    const held_matrix *held = (held_matrix *)bulk;
    return sf_matrix_columns(held->matrix, held->form, first, count);
}

static void release_held(sf_bulk *bulk)
{
    sf_matrix_release(((held_matrix *)bulk)->matrix);
    free(bulk);
}

void sf_matrix_save(sf_matrix *matrix, sf_matrix_form form, sf_record *group, const char *path)
{
    assert(matrix->rows == matrix->columns);
    const size_t order = (size_t)matrix->rows;
    if (order > LARGEST_PLAIN_ORDER) {
        const held_matrix held = {{fetch_columns, release_held, 0}, matrix, form};
        matrix->references++;
        sf_record_put_bulk(group, path, order, order, sf_copy(&held, 1, sizeof held));
        return;
    }
    double *dense = sf_matrix_columns(matrix, form, 0, order);
    memcpy(sf_record_array(group, path, SF_DOUBLES, 2, (size_t[]){order, order})->doubles, dense,
           order * order * sizeof *dense);
    free(dense);
}

static void add_columns(sf_matrix *a, const double *dense, size_t order, size_t first, size_t count,
                        const size_t *origins)
{
    for (int j = 0; j < a->local_columns; j++) {
        const size_t column = origins ? origins[column_of(a, j)] : column_of(a, j);
        for (int i = 0; column - first < count && i < a->local_rows; i++) {
            const size_t row = origins ? origins[row_of(a, i)] : row_of(a, i);
            if (row < order) local_column(a, j)[i] += dense[(column - first) * order + row];
        }
    }
    /* Where two columns have changed places, their entry is stored across the diagonal. */
    for (int i = 0; origins && i < a->local_rows; i++) {
        const size_t row = origins[row_of(a, i)];
        for (int j = 0; row - first < count && j < a->local_columns; j++) {
            const size_t column = origins[column_of(a, j)];
            if (column < row && column_of(a, j) > row_of(a, i))
                local_column(a, j)[i] += dense[(row - first) * order + column];
        }
    }
}

sf_status sf_matrix_add_saved(sf_matrix *matrix, const sf_record *group, const char *path,
                              size_t order, const size_t *origins, sf_error *error)
{
    const sf_team *team = matrix->grid->team;
    const sf_record *saved = sf_record_find(group, path);
    if (!saved || saved->rank != 2 || saved->shape[0] != order || saved->shape[1] != order)
        return sf_record_reject(path, error);
    if (saved->kind != SF_BULK) {
        if (sf_record_get(group, path, SF_DOUBLES, order * order, error))
            add_columns(matrix, saved->doubles, order, 0, order, origins);
        return error->status;
    }
    for (size_t first = 0, count; !error->status && first < order; first += count) {
        count = sf_bulk_step(saved, first);
        double *dense = saved->bulk->fetch(saved->bulk, first, count, error);
        if (sf_team_agree(team, error) == SF_OK) {
            sf_team_broadcast(team, dense, count * order * sizeof *dense);
            add_columns(matrix, dense, order, first, count, origins);
        }
        free(dense);
    }
    return error->status;
}
