#include "linear/algebra/factor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/accuracy.h"
#include "linear/algebra/scalapack.h"

sf_factor sf_factor_create(const sf_system *system)
{
    const size_t count = system->count;
    const sf_factor factor = {.system = system,
                              .units = sf_alloc(count, sizeof(double)),
                              .dependent = sf_alloc(count, sizeof(bool)),
                              .solutions = sf_alloc(system->target_count * count, sizeof(double)),
                              .residuals = sf_alloc(system->target_count, sizeof(double)),
                              .condition = INFINITY};
    for (size_t j = 0; j < count; j++)
        factor.units[j] = system->masked[j] ? 0 : 1 / sqrt(1 + system->penalties[j]);
    return factor;
}

void sf_factor_free(sf_factor *factor)
{
    if (factor->methods) factor->methods->destroy(factor->state);
    sf_matrix_release(factor->r);
    free(factor->order);
    free(factor->units);
    free(factor->dependent);
    free(factor->solutions);
    free(factor->residuals);
}

static double tolerance_of(const sf_factor *factor, size_t column)
{
    return factor->system->tolerances[column] * factor->units[column] + SF_SOLVER_NOISE;
}

/* Leaves the first rows of B, in R's order and units, in `solutions`. */
static void take_solutions(const sf_factor *factor, const sf_matrix *b, size_t rows,
                           double *solutions)
{
    const size_t count = factor->system->count;
    double *dense = sf_matrix_columns(b, SF_GENERAL, 0, (size_t)b->columns);
    for (size_t side = 0; side < (size_t)b->columns; side++) {
        for (size_t k = 0; k < count; k++) {
            const size_t j = factor->order[k];
            solutions[side * count + j] =
                k < rows ? dense[side * (size_t)b->rows + k] * factor->units[j] : 0;
        }
    }
    free(dense);
}

void sf_factor_solve(const sf_factor *factor, double *sides, size_t count)
{
    if (factor->methods) {
        factor->methods->solve(factor->state, sides, count);
        return;
    }
    const size_t length = factor->system->count;
    double *ordered = sf_alloc(count * length, sizeof *ordered);
    for (size_t side = 0; side < count; side++)
        for (size_t k = 0; k < length; k++)
            ordered[side * length + k] =
                sides[side * length + factor->order[k]] * factor->units[factor->order[k]];
    sf_matrix *b = sf_matrix_scatter(factor->r->grid, length, count, ordered);
    sf_matrix_apply_upper(factor->r, factor->rank, SF_DIVIDE_TRANSPOSED, b);
    sf_matrix_apply_upper(factor->r, factor->rank, SF_DIVIDE, b);
    take_solutions(factor, b, factor->rank, sides);
    sf_matrix_release(b);
    free(ordered);
}

static double square_within_rank(const void *context, size_t row, size_t column, double entry)
{
    return row <= column && column < ((const sf_factor *)context)->rank ? entry * entry : 0;
}

double *sf_factor_inverse_diagonal(sf_factor *factor)
{
    if (factor->methods) return factor->methods->inverse_diagonal(factor->state);
    sf_matrix_invert_upper(factor->r, factor->rank);
    double *squares = sf_matrix_row_sums(factor->r, square_within_rank, factor);
    double *diagonal = sf_alloc(factor->system->count, sizeof *diagonal);
    for (size_t k = 0; k < factor->rank; k++) {
        const size_t j = factor->order[k];
        diagonal[j] = squares[k] * factor->units[j] * factor->units[j];
    }
    free(squares);
    return diagonal;
}

/* The targets' columns stay, as unit columns, which spares a copy of the matrix without them. */
static double equilibrate(const void *context, size_t row, size_t column, double entry)
{
    const sf_factor *factor = context;
    if (row == column) return 1;
    return row < column && column < factor->system->count
               ? entry * factor->units[row] * factor->units[column]
               : 0;
}

double sf_system_residual(const sf_system *system, const double *moments, size_t target,
                          const double *beta)
{
    double explained = 0;
    for (size_t j = 0; j < system->count; j++)
        explained += beta[j] * (moments[j] + system->penalties[j] * beta[j]);
    return fmax(moments[system->count + target] - explained, 0);
}

static void solve_normal_equations(sf_factor *factor, const double *moments)
{
    const sf_system *system = factor->system;
    const size_t count = system->count, order = count + system->target_count;
    for (size_t t = 0; t < system->target_count; t++)
        memcpy(factor->solutions + t * count, moments + t * order, count * sizeof(double));
    sf_factor_solve(factor, factor->solutions, system->target_count);
    for (size_t t = 0; t < system->target_count; t++)
        factor->residuals[t] =
            sf_system_residual(system, moments + t * order, t, factor->solutions + t * count);
}

bool sf_factor_is_resolved(const sf_factor *factor, double inverse_norm)
{
    double tolerance = 0;
    for (size_t j = 0; j < factor->system->count; j++)
        tolerance = fmax(tolerance, tolerance_of(factor, j));
    /* No column is nearer to the span of the others than 1 / ‖R⁻¹‖. */
    return 4 * tolerance * inverse_norm < 1;
}

sf_factor sf_factor_from_gram(const sf_system *system, sf_matrix *gram)
{
    sf_factor factor = sf_factor_create(system);
    factor.r = gram;
    factor.order = sf_alloc(system->count, sizeof *factor.order);
    for (size_t j = 0; j < system->count; j++) factor.order[j] = j;
    double *moments = sf_matrix_columns(gram, SF_UPPER, system->count, system->target_count);
    sf_matrix_map(gram, equilibrate, &factor);
    const size_t failed = sf_matrix_cholesky(gram);
    factor.rank = sf_min(failed, system->count);
    const double inverse_norm =
        failed == SF_NOT_FOUND ? sf_matrix_inverse_norm(gram, factor.rank) : INFINITY;
    if (sf_factor_is_resolved(&factor, inverse_norm)) {
        factor.condition = sf_matrix_upper_norm(gram, factor.rank) * inverse_norm;
        solve_normal_equations(&factor, moments);
    }
    free(moments);
    return factor;
}

/* The factor's X above the roots of the penalties, each column in units of its tolerance. So
 * pivoting leaves the least certain columns for last, and a pivot below 1 marks dependence. */
static double stack(const void *context, size_t row, size_t column, double entry)
{
    const sf_factor *factor = context;
    const sf_system *system = factor->system;
    const double unit = factor->units[column];
    const double own = row != system->count + system->target_count + column ? entry * unit
                       : system->masked[column]                             ? 1
                                                : sqrt(system->penalties[column]) * unit;
    return own / tolerance_of(factor, column);
}

static double unstack(const void *context, size_t row, size_t column, double entry)
{
    const sf_factor *factor = context;
    return row <= column ? entry * tolerance_of(factor, factor->order[column]) : 0;
}

double sf_factor_least_share(double tolerance)
{
    return fmax(tolerance, 1e-6);
}

/* Whether an independent column has a share, above the noise, in one past the rank. */
static double has_share(const void *context, size_t row, size_t column, double entry)
{
    (void)row;
    const sf_factor *factor = context;
    return column >= factor->rank &&
           fabs(entry) > sf_factor_least_share(tolerance_of(factor, factor->order[column]));
}

/* [rank × count] Each column's fit by the independent ones. */
static sf_matrix *find_shares(const sf_factor *factor)
{
    sf_matrix *shares = sf_matrix_copy(factor->r, factor->rank, factor->system->count);
    sf_matrix_apply_upper(factor->r, factor->rank, SF_DIVIDE, shares);
    return shares;
}

double *sf_factor_null_vectors(const sf_factor *factor)
{
    const size_t count = factor->system->count, rank = factor->rank, *order = factor->order;
    sf_matrix *shares = find_shares(factor);
    double *fits = sf_matrix_columns(shares, SF_GENERAL, rank, count - rank);
    double *vectors = sf_alloc((count - rank) * count, sizeof *vectors);
    for (size_t i = 0; i < count - rank; i++) {
        for (size_t k = 0; k < rank; k++)
            vectors[i * count + order[k]] =
                -fits[i * rank + k] * factor->units[order[k]] / factor->units[order[rank + i]];
        vectors[i * count + order[rank + i]] = 1;
    }
    free(fits);
    sf_matrix_release(shares);
    return vectors;
}

static void mark_dependent(sf_factor *factor)
{
    const size_t count = factor->system->count;
    sf_matrix *shares = find_shares(factor);
    double *counts = sf_matrix_row_sums(shares, has_share, factor);
    for (size_t k = 0; k < count; k++)
        factor->dependent[factor->order[k]] = k >= factor->rank || counts[k] > 0;
    free(counts);
    sf_matrix_release(shares);
}

/* The length of each column of rows·[−β; I]. */
static void measure_residuals(sf_factor *factor, const sf_matrix *rows)
{
    const size_t count = factor->system->count, targets = factor->system->target_count,
                 order = count + targets;
    double *weights = sf_alloc(targets * order, sizeof *weights);
    for (size_t t = 0; t < targets; t++) {
        for (size_t j = 0; j < count; j++)
            weights[t * order + j] = -factor->solutions[t * count + j];
        weights[t * order + count + t] = 1;
    }
    sf_matrix *product = sf_matrix_scatter(rows->grid, order, targets, weights);
    sf_matrix_apply_upper(rows, order, SF_MULTIPLY, product);
    double *residuals = sf_matrix_columns(product, SF_GENERAL, 0, targets);
    for (size_t i = 0; i < targets * order; i++)
        factor->residuals[i / order] += residuals[i] * residuals[i];
    free(residuals);
    sf_matrix_release(product);
    free(weights);
}

/* Leaves R in the factor, and returns Qᵀ·Y. */
static sf_matrix *reduce(sf_factor *factor, const sf_matrix *rows)
{
    const sf_system *system = factor->system;
    const size_t count = system->count, order = count + system->target_count;
    size_t height = order;
    for (size_t j = 0; j < count; j++)
        if (system->masked[j] || system->penalties[j] > 0) height = order + j + 1;

    double *targets = sf_matrix_columns(rows, SF_UPPER, count, system->target_count);
    sf_matrix *top = sf_matrix_scatter(rows->grid, order, system->target_count, targets);
    sf_matrix *b = sf_matrix_copy(top, height, system->target_count);
    sf_matrix_release(top);
    free(targets);

    factor->r = sf_matrix_copy(rows, height, count);
    sf_matrix_map(factor->r, stack, factor);
    factor->order = sf_matrix_pivoted_qr(factor->r, b);
    double *pivots = sf_matrix_diagonal(factor->r);
    while (factor->rank < count && fabs(pivots[factor->rank]) > 1) factor->rank++;
    free(pivots);
    sf_matrix_map(factor->r, unstack, factor);
    return b;
}

sf_factor sf_factor_from_rows(const sf_system *system, const sf_matrix *rows)
{
    sf_factor factor = sf_factor_create(system);
    sf_matrix *b = reduce(&factor, rows);
    factor.condition =
        sf_matrix_upper_norm(factor.r, factor.rank) * sf_matrix_inverse_norm(factor.r, factor.rank);
    if (factor.rank == system->count) {
        sf_matrix_apply_upper(factor.r, factor.rank, SF_DIVIDE, b);
    } else {
        mark_dependent(&factor);
        sf_matrix *flat = sf_matrix_copy(factor.r, factor.rank, system->count);
        sf_matrix_shortest_solution(flat, b);
        sf_matrix_release(flat);
    }
    take_solutions(&factor, b, factor.rank ? system->count : 0, factor.solutions);
    sf_matrix_release(b);
    measure_residuals(&factor, rows);
    return factor;
}

typedef struct {
    double relative, absolute;
} diagonal_shift;

static double shift_diagonal(const void *context, size_t row, size_t column, double entry)
{
    const diagonal_shift *shift = context;
    return row < column   ? entry
           : row > column ? 0
                          : fmax(entry, 0) * (1 + shift->relative) + shift->absolute;
}

/* Rounding may leave a singular matrix slightly indefinite; the shift grows until it outweighs
 * that. */
static sf_matrix *factor_shifted(sf_matrix *gram, diagonal_shift shift)
{
    for (;; shift.relative *= 100, shift.absolute *= 100) {
        sf_matrix *r = sf_matrix_copy(gram, (size_t)gram->rows, (size_t)gram->columns);
        sf_matrix_map(r, shift_diagonal, &shift);
        const bool factored = sf_matrix_cholesky(r) == SF_NOT_FOUND;
        sf_matrix_release(factored ? gram : r);
        if (factored) return r;
    }
}

sf_matrix *sf_factor_preconditioner(sf_matrix *gram)
{
    return factor_shifted(gram, (diagonal_shift){.absolute = 1e-12});
}

sf_matrix *sf_factor_rows(sf_matrix *second_gram, sf_matrix *preconditioner)
{
    sf_matrix *second = factor_shifted(second_gram, (diagonal_shift){1e-17, 1e-40});
    sf_matrix_apply_upper(second, (size_t)second->rows, SF_MULTIPLY, preconditioner);
    sf_matrix_release(second);
    return preconditioner;
}
