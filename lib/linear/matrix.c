#include "linear/matrix.h"

#include <math.h>
#include <stdlib.h>

#include "core/bits.h"
#include "core/memory.h"

/* ScaLAPACK has no C header. Its Fortran routines take the lengths of their strings last. */
typedef const int *in;
void Cblacs_get(int, int, int *);
void Cblacs_gridinit(int *, const char *, int, int);
void Cblacs_gridinfo(int, int *, int *, int *, int *);
void Cblacs_gridexit(int);
int numroc_(in, in, in, in, in);
void pdpotrf_(const char *, in, double *, in, in, in, int *, size_t);
void pdpotrs_(const char *, in, in, const double *, in, in, in, double *, in, in, in, int *,
              size_t);
void pdgeqpf_(in, in, double *, in, in, in, int *, double *, double *, in, int *);
void pdormqr_(const char *, const char *, in, in, in, double *, in, in, in, const double *,
              double *, in, in, in, double *, in, int *, size_t, size_t);
void pdgels_(const char *, in, in, in, double *, in, in, in, double *, in, in, in, double *, in,
             int *, size_t);
typedef void triangular_routine(const char *, const char *, const char *, const char *, in, in,
                                const double *, const double *, in, in, in, double *, in, in, in);
triangular_routine pdtrmm_, pdtrsm_;

static const int first = 1, source = 0, block = SF_MATRIX_BLOCK;

sf_grid sf_grid_create(const sf_team *team, size_t rows, size_t columns)
{
    sf_grid grid = {team, 0, (int)rows, (int)columns, -1, -1};
    Cblacs_get(-1, 0, &grid.context);
    Cblacs_gridinit(&grid.context, "Row", grid.rows, grid.columns);
    if (team->rank < rows * columns)
        Cblacs_gridinfo(grid.context, &grid.rows, &grid.columns, &grid.row, &grid.column);
    return grid;
}

void sf_grid_destroy(sf_grid *grid)
{
    if (grid->row >= 0) Cblacs_gridexit(grid->context);
}

static bool takes_part(const sf_matrix *matrix)
{
    return matrix->grid->row >= 0;
}

static size_t global_index(int local, int process, int processes)
{
    return ((size_t)(local / block) * (size_t)processes + (size_t)process) * SF_MATRIX_BLOCK +
           (size_t)(local % block);
}

sf_matrix sf_matrix_create(const sf_grid *grid, size_t rows, size_t columns, sf_entry *entry,
                           const void *context)
{
    sf_matrix a = {.grid = grid, .rows = (int)rows, .columns = (int)columns};
    if (!takes_part(&a)) return a;
    a.local_rows = numroc_(&a.rows, &block, &grid->row, &source, &grid->rows);
    a.local_columns = numroc_(&a.columns, &block, &grid->column, &source, &grid->columns);
    const int stride = a.local_rows > 0 ? a.local_rows : 1;
    const int descriptor[] = {1,     grid->context, a.rows, a.columns, block,
                              block, source,        source, stride};
    for (size_t i = 0; i < SF_COUNT(descriptor); i++) a.descriptor[i] = descriptor[i];

    a.entries =
        sf_alloc_aligned((size_t)stride * sf_max((size_t)a.local_columns, 1), sizeof(double));
#pragma omp parallel for num_threads(grid->team->threads) schedule(dynamic, 8)
    for (int j = 0; j < a.local_columns; j++)
        for (int i = 0; i < a.local_rows; i++)
            a.entries[(size_t)j * (size_t)stride + (size_t)i] =
                entry(context, global_index(i, grid->row, grid->rows),
                      global_index(j, grid->column, grid->columns));
    return a;
}

void sf_matrix_free(sf_matrix *matrix)
{
    free(matrix->entries);
    matrix->entries = NULL;
}

typedef struct {
    const double *entries;
    size_t stride;
} dense_view;

static double dense_entry(const void *context, size_t row, size_t column)
{
    const dense_view *view = context;
    return view->entries[column * view->stride + row];
}

sf_matrix sf_matrix_scatter(const sf_grid *grid, size_t rows, size_t columns, const double *dense,
                            size_t stride)
{
    return sf_matrix_create(grid, rows, columns, dense_entry, &(dense_view){dense, stride});
}

double *sf_matrix_gather(const sf_matrix *matrix, bool upper)
{
    const sf_grid *grid = matrix->grid;
    const size_t rows = (size_t)matrix->rows, count = rows * (size_t)matrix->columns;
    double *dense = sf_alloc_aligned(count, sizeof *dense);
    const double *next = matrix->entries;
    for (int j = 0; j < matrix->local_columns; j++) {
        const size_t column = global_index(j, grid->column, grid->columns);
        for (int i = 0; i < matrix->local_rows; i++, next++) {
            const size_t row = global_index(i, grid->row, grid->rows);
            if (!upper || row <= column) dense[column * rows + row] += *next;
        }
    }
    sf_team_sum_doubles(grid->team, dense, count); /* exact: every other term is zero */
    return dense;
}

/* Some routines' own queries ask for too little on small matrices, so this is a bound that covers
 * the documented needs of all that are called here. */
typedef struct {
    int size;
    double *reals;
    int *integers;
} workspace;

static workspace create_workspace(const sf_matrix *a)
{
    const int sides = a->rows + a->columns + 2 * block * (a->grid->rows + a->grid->columns);
    const int size = 4 * block * sides;
    return (workspace){size, sf_alloc_aligned((size_t)size, sizeof(double)),
                       sf_alloc((size_t)size, sizeof(int))};
}

static void free_workspace(workspace *work)
{
    free(work->reals);
    free(work->integers);
}

/* A routine rejects its arguments only if this file has a bug; it has said which. */
static void expect_accepted(int info)
{
    if (info < 0) abort();
}

bool sf_matrix_cholesky(sf_matrix *a)
{
    int info = 0;
    if (takes_part(a)) {
        pdpotrf_("U", &a->rows, a->entries, &first, &first, a->descriptor, &info, 1);
        expect_accepted(info);
    }
    sf_team_broadcast(a->grid->team, &info, sizeof info);
    return info == 0;
}

void sf_matrix_cholesky_solve(const sf_matrix *r, sf_matrix *b)
{
    if (!takes_part(r)) return;
    int info;
    pdpotrs_("U", &r->rows, &b->columns, r->entries, &first, &first, r->descriptor, b->entries,
             &first, &first, b->descriptor, &info, 1);
    expect_accepted(info);
}

static void apply_upper(triangular_routine *routine, const char *transposed, const sf_matrix *r,
                        sf_matrix *b)
{
    if (takes_part(r))
        routine("L", "U", transposed, "N", &b->rows, &b->columns, &(double){1}, r->entries, &first,
                &first, r->descriptor, b->entries, &first, &first, b->descriptor);
}

void sf_matrix_multiply_upper(const sf_matrix *r, sf_matrix *b)
{
    apply_upper(pdtrmm_, "N", r, b);
}

void sf_matrix_divide_upper(const sf_matrix *r, sf_matrix *b)
{
    apply_upper(pdtrsm_, "N", r, b);
}

/* Returns the length that it had. */
static double normalise(double *vector, size_t count)
{
    double length = 0;
    for (size_t i = 0; i < count; i++) length = hypot(length, vector[i]);
    for (size_t i = 0; i < count; i++) vector[i] /= length;
    return length;
}

/* Power iteration from a fixed random vector. ScaLAPACK's own estimates, pdpocon and pdtrcon, can
 * be short by a factor of hundreds on columns as ordinary as four powers of x. */
static double estimate_norm(triangular_routine *routine, const sf_matrix *r, size_t order)
{
    enum { STEPS = 4 };
    double *vector = sf_alloc(order, sizeof *vector), growth = 0;
    for (size_t i = 0; i < order; i++) vector[i] = sf_random_uniform(0, i) - 0.5;
    normalise(vector, order);
    for (int step = 0; step < STEPS; step++) {
        sf_matrix x = sf_matrix_scatter(r->grid, order, 1, vector, order);
        apply_upper(routine, "T", r, &x);
        apply_upper(routine, "N", r, &x);
        free(vector);
        vector = sf_matrix_gather(&x, false);
        sf_matrix_free(&x);
        growth = normalise(vector, order);
    }
    free(vector);
    return isnan(growth) ? INFINITY : sqrt(growth);
}

double sf_matrix_upper_norm(const sf_matrix *r, size_t order)
{
    return estimate_norm(pdtrmm_, r, order);
}

double sf_matrix_inverse_norm(const sf_matrix *r, size_t order)
{
    return estimate_norm(pdtrsm_, r, order);
}

size_t *sf_matrix_pivoted_qr(sf_matrix *a, sf_matrix *b)
{
    const sf_grid *grid = a->grid;
    size_t *order = sf_alloc((size_t)a->columns, sizeof *order);
    if (takes_part(a)) {
        int info;
        workspace work = create_workspace(a);
        double *reflectors = sf_alloc_aligned((size_t)a->columns, sizeof *reflectors);
        pdgeqpf_(&a->rows, &a->columns, a->entries, &first, &first, a->descriptor, work.integers,
                 reflectors, work.reals, &work.size, &info);
        expect_accepted(info);
        pdormqr_("L", "T", &b->rows, &b->columns, &a->columns, a->entries, &first, &first,
                 a->descriptor, reflectors, b->entries, &first, &first, b->descriptor, work.reals,
                 &work.size, &info, 1, 1);
        expect_accepted(info);
        for (int j = 0; grid->row == 0 && j < a->local_columns; j++)
            order[global_index(j, grid->column, grid->columns)] = (size_t)work.integers[j] - 1;
        free(reflectors);
        free_workspace(&work);
    }
    sf_team_max(grid->team, order, (size_t)a->columns);
    return order;
}

void sf_matrix_shortest_solution(sf_matrix *a, sf_matrix *b)
{
    if (!takes_part(a)) return;
    int info;
    workspace work = create_workspace(a);
    pdgels_("N", &a->rows, &a->columns, &b->columns, a->entries, &first, &first, a->descriptor,
            b->entries, &first, &first, b->descriptor, work.reals, &work.size, &info, 1);
    expect_accepted(info);
    free_workspace(&work);
}
