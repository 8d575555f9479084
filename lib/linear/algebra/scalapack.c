#include "linear/algebra/scalapack.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/algebra/power_iteration.h"

/* ScaLAPACK has no C header. Its Fortran routines take the lengths of their strings last. */
typedef const int *in;
void Cpdgemr2d(int, int, const double *, int, int, in, double *, int, int, in, int);
void pdsyrk_(const char *, const char *, in, in, const double *, const double *, in, in, in,
             const double *, double *, in, in, in);

void pdpotrf_(const char *, in, double *, in, in, in, int *, size_t);

void pdtrtri_(const char *, const char *, in, double *, in, in, in, int *, size_t, size_t);
void pdgeqpf_(in, in, double *, in, in, in, int *, double *, double *, in, int *);
void pdormqr_(const char *, const char *, in, in, in, double *, in, in, in, const double *,
              double *, in, in, in, double *, in, int *, size_t, size_t);
void pdgels_(const char *, in, in, in, double *, in, in, in, double *, in, in, in, double *, in,
             int *, size_t);
void pdsyevd_(const char *, const char *, in, double *, in, in, in, double *, double *, in, in, in,
              double *, in, int *, in, int *, size_t, size_t);
typedef void triangular_routine(const char *, const char *, const char *, const char *, in, in,
                                const double *, const double *, in, in, in, double *, in, in, in);
triangular_routine pdtrmm_, pdtrsm_;
typedef void vector_routine(const char *, const char *, const char *, in, const double *, in, in,
                            in, double *, in, in, in, in);
vector_routine pdtrmv_, pdtrsv_;

/* The routines for matrices copy the triangle, which from this order on costs far more than the
 * arithmetic on one vector. */
enum { LARGE_ORDER = 512 };

static const int first = 1;
static const double one = 1;

static bool takes_part(const sf_matrix *matrix)
{
    return matrix->grid->row >= 0;
}

/* Some routines' own queries ask for too little on small matrices, so this is a bound that covers
 * the documented needs of all that are called here, but for the eigensolver's `extra`. */
typedef struct {
    int size, integer_size;
    double *reals;
    int *integers;
} workspace;

static workspace create_workspace(const sf_matrix *a, const sf_matrix *b, size_t extra)
{
    const int sides = a->rows + a->columns + (b ? b->columns : 0) +
                      2 * SF_MATRIX_BLOCK * (a->grid->rows + a->grid->columns);
    const size_t size = (size_t)4 * SF_MATRIX_BLOCK * (size_t)sides + extra;
    assert(size <= INT_MAX); /* by SF_MAX_MODEL_COLUMNS */
    return (workspace){(int)size, 16 * sides, sf_alloc_aligned(size, sizeof(double)),
                       sf_alloc((size_t)16 * (size_t)sides, sizeof(int))};
}

/* A routine rejects its arguments only if this file has a bug; it has said which. */
static void finish(workspace *work, int info)
{
    if (info < 0) abort();
    free(work->reals);
    free(work->integers);
}

static int from_first_rank(const sf_matrix *a, int value)
{
    sf_team_broadcast(a->grid->team, &value, sizeof value);
    return value;
}

size_t sf_matrix_stack_step(const sf_grid *grid, size_t rows)
{
    /* Cpdgemr2d takes a dimension of 10⁸ or more for one that is missing. */
    const size_t ranks = grid->team->size, most_rows = (100 * 1000 * 1000 - 1) / ranks;
    const size_t pieces = ranks / (size_t)(grid->rows * grid->columns);
    return sf_min(sf_max(rows / pieces, 1), most_rows);
}

sf_matrix *sf_matrix_stack(sf_grid *grid, const sf_grid *ranks, const double *panel, size_t stride,
                           size_t rows, size_t columns)
{
    sf_matrix *a = sf_matrix_create(grid, rows * (size_t)ranks->rows, columns);
    const int layout[] = {1, ranks->context, a->rows, a->columns, (int)rows, a->columns, 0,
                          0, (int)stride};
    Cpdgemr2d(a->rows, a->columns, panel, 1, 1, layout, a->entries, 1, 1, a->descriptor,
              ranks->context);
    return a;
}

void sf_matrix_add_products(sf_matrix *c, const sf_matrix *a)
{
    if (takes_part(c))
        pdsyrk_("U", "T", &c->rows, &a->rows, &one, a->entries, &first, &first, a->descriptor, &one,
                c->entries, &first, &first, c->descriptor);
}

/* One process holds a matrix alike for any size of block, and larger blocks copy less. */
typedef struct {
    int words[SF_COUNT(((sf_matrix *)NULL)->descriptor)];
} descriptor;

static descriptor in_large_blocks(const sf_matrix *a)
{
    enum { ROW_BLOCK = 4, COLUMN_BLOCK, LARGE_BLOCK = 256 };
    descriptor own;
    memcpy(own.words, a->descriptor, sizeof own.words);
    if (a->grid->rows * a->grid->columns == 1 && a->rows > 4 * LARGE_BLOCK)
        own.words[ROW_BLOCK] = own.words[COLUMN_BLOCK] = LARGE_BLOCK;
    return own;
}

size_t sf_matrix_cholesky(sf_matrix *a)
{
    int info = 0;
    const descriptor layout = in_large_blocks(a);
    if (takes_part(a)) pdpotrf_("U", &a->rows, a->entries, &first, &first, layout.words, &info, 1);
    finish(&(workspace){0}, info);
    const int failed = from_first_rank(a, info);
    return failed > 0 ? (size_t)failed - 1 : SF_NOT_FOUND;
}

void sf_matrix_apply_upper(const sf_matrix *r, size_t order, sf_triangular operation, sf_matrix *b)
{
    static const struct {
        triangular_routine *routine;
        vector_routine *for_vector;
        const char *side, *transposed;
    } calls[] = {
        [SF_MULTIPLY] = {pdtrmm_, pdtrmv_, "L", "N"},
        [SF_MULTIPLY_TRANSPOSED] = {pdtrmm_, pdtrmv_, "L", "T"},
        [SF_DIVIDE] = {pdtrsm_, pdtrsv_, "L", "N"},
        [SF_DIVIDE_TRANSPOSED] = {pdtrsm_, pdtrsv_, "L", "T"},
        [SF_DIVIDE_RIGHT] = {pdtrsm_, NULL, "R", "N"},
    };
    const bool right = operation == SF_DIVIDE_RIGHT;
    const int rows = right ? b->rows : (int)order, columns = right ? (int)order : b->columns;
    if (!takes_part(r)) return;
    if (!right && columns == 1 && order >= LARGE_ORDER)
        calls[operation].for_vector("U", calls[operation].transposed, "N", &rows, r->entries,
                                    &first, &first, r->descriptor, b->entries, &first, &first,
                                    b->descriptor, &first);
    else
        calls[operation].routine(calls[operation].side, "U", calls[operation].transposed, "N",
                                 &rows, &columns, &one, r->entries, &first, &first, r->descriptor,
                                 b->entries, &first, &first, b->descriptor);
}

typedef struct {
    const sf_matrix *r;
    size_t order;
    sf_triangular there, back;
} round_trip;

static void take_round_trip(const void *context, double *vector)
{
    const round_trip *trip = context;
    sf_matrix *x = sf_matrix_scatter(trip->r->grid, trip->order, 1, vector);
    sf_matrix_apply_upper(trip->r, trip->order, trip->there, x);
    sf_matrix_apply_upper(trip->r, trip->order, trip->back, x);
    double *result = sf_matrix_columns(x, SF_GENERAL, 0, 1);
    memcpy(vector, result, trip->order * sizeof *vector);
    free(result);
    sf_matrix_release(x);
}

/* ScaLAPACK's own estimates, pdpocon and pdtrcon, can be short by a factor of hundreds on columns
 * as ordinary as four powers of x. */
double sf_matrix_upper_norm(const sf_matrix *r, size_t order)
{
    const round_trip trip = {r, order, SF_MULTIPLY_TRANSPOSED, SF_MULTIPLY};
    return sf_estimate_norm(take_round_trip, &trip, order);
}

double sf_matrix_inverse_norm(const sf_matrix *r, size_t order)
{
    const round_trip trip = {r, order, SF_DIVIDE_TRANSPOSED, SF_DIVIDE};
    return sf_estimate_norm(take_round_trip, &trip, order);
}

void sf_matrix_invert_upper(sf_matrix *r, size_t order)
{
    int info = 0;
    const descriptor layout = in_large_blocks(r);
    if (takes_part(r))
        pdtrtri_("U", "N", &(int){(int)order}, r->entries, &first, &first, layout.words, &info, 1,
                 1);
    finish(&(workspace){0}, info);
}

size_t *sf_matrix_pivoted_qr(sf_matrix *a, sf_matrix *b)
{
    const sf_grid *grid = a->grid;
    size_t *order = sf_alloc((size_t)a->columns, sizeof *order);
    if (takes_part(a)) {
        int info;
        workspace work = create_workspace(a, b, 0);
        double *reflectors = sf_alloc_aligned((size_t)a->columns, sizeof *reflectors);
        pdgeqpf_(&a->rows, &a->columns, a->entries, &first, &first, a->descriptor, work.integers,
                 reflectors, work.reals, &work.size, &info);
        if (info == 0)
            pdormqr_("L", "T", &b->rows, &b->columns, &a->columns, a->entries, &first, &first,
                     a->descriptor, reflectors, b->entries, &first, &first, b->descriptor,
                     work.reals, &work.size, &info, 1, 1);
        for (int j = 0; grid->row == 0 && j < a->local_columns; j++)
            order[sf_global_index(j, grid->column, grid->columns)] = (size_t)work.integers[j] - 1;
        free(reflectors);
        finish(&work, info);
    }
    sf_team_max(grid->team, order, (size_t)a->columns);
    return order;
}

void sf_matrix_shortest_solution(sf_matrix *a, sf_matrix *b)
{
    if (!takes_part(a)) return;
    int info;
    workspace work = create_workspace(a, b, 0);
    pdgels_("N", &a->rows, &a->columns, &b->columns, a->entries, &first, &first, a->descriptor,
            b->entries, &first, &first, b->descriptor, work.reals, &work.size, &info, 1);
    finish(&work, info);
}

sf_matrix *sf_matrix_eigenvectors(sf_matrix *a, double *values)
{
    sf_matrix *vectors = sf_matrix_create(a->grid, (size_t)a->rows, (size_t)a->rows);
    int info = 0;
    if (takes_part(a)) {
        workspace work = create_workspace(a, NULL,
                                          2 * (size_t)(a->local_rows + SF_MATRIX_BLOCK) *
                                              (size_t)(a->local_columns + SF_MATRIX_BLOCK));
        pdsyevd_("V", "U", &a->rows, a->entries, &first, &first, a->descriptor, values,
                 vectors->entries, &first, &first, vectors->descriptor, work.reals, &work.size,
                 work.integers, &work.integer_size, &info, 1, 1);
        finish(&work, info);
    }
    sf_team_broadcast(a->grid->team, values, (size_t)a->rows * sizeof *values);
    if (from_first_rank(a, info) == 0) return vectors;
    sf_matrix_release(vectors);
    return NULL;
}
