#include "linear/solve.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

/* The most by which one pass may magnify rounding, in the coefficients or in the residual. */
static const double worst_growth = 1e6;

/* A Gram matrix with more on its diagonal: entry·(1 + relative) + absolute + penalty. */
typedef struct {
    const sf_problem *problem;
    double relative, absolute;
    const double *penalties;
} shifted_gram;

static double shifted_entry(const void *context, size_t row, size_t column)
{
    const shifted_gram *gram = context;
    if (row > column) return 0;
    const double entry = gram->problem->entry(gram->problem->context, row, column);
    if (row < column) return entry;
    return fmax(entry, 0) * (1 + gram->relative) + gram->absolute +
           (gram->penalties ? gram->penalties[row] : 0);
}

static double largest(const double *values, size_t count)
{
    double result = 0;
    for (size_t i = 0; i < count; i++) result = fmax(result, fabs(values[i]));
    return result;
}

static void solve_normal_equations(const sf_matrix *factor, const sf_problem *problem,
                                   sf_solution *solution)
{
    const size_t count = problem->count;
    double *moments = sf_alloc(count, sizeof *moments);
    for (size_t j = 0; j < count; j++) moments[j] = problem->entry(problem->context, j, count);
    sf_matrix b = sf_matrix_scatter(factor->grid, count, 1, moments, count);
    sf_matrix_cholesky_solve(factor, &b);
    double *beta = sf_matrix_gather(&b, false);

    solution->residual = 1;
    for (size_t j = 0; j < count; j++) {
        solution->coefficients[j] = beta[j];
        solution->residual -= beta[j] * (moments[j] + problem->penalties[j] * beta[j]);
    }
    solution->rank = count;
    free(beta);
    free(moments);
    sf_matrix_free(&b);
}

bool sf_solve_directly(const sf_grid *grid, const sf_problem *problem, sf_solution *solution)
{
    const size_t count = problem->count;
    sf_matrix a =
        sf_matrix_create(grid, count, count, shifted_entry,
                         &(shifted_gram){.problem = problem, .penalties = problem->penalties});
    bool safe = sf_matrix_cholesky(&a);
    if (safe) {
        const double inverse_norm = sf_matrix_inverse_norm(&a, count);
        solution->condition = sf_matrix_upper_norm(&a, count) * inverse_norm;
        /* No column is nearer to the span of the others than 1 / ‖R⁻¹‖. */
        safe = solution->condition * solution->condition * problem->rounding <= worst_growth &&
               10 * largest(problem->tolerances, count) * inverse_norm < 1;
    }
    if (safe) {
        solve_normal_equations(&a, problem, solution);
        const double size = fmax(1, largest(solution->coefficients, count));
        safe = size * size * problem->rounding <= worst_growth * solution->residual;
    }
    sf_matrix_free(&a);
    return safe;
}

/* Rounding may leave a singular matrix slightly indefinite; the shifts grow until they outweigh it.
 */
static sf_matrix factor_shifted(const sf_grid *grid, shifted_gram gram)
{
    for (;; gram.relative *= 100, gram.absolute *= 100) {
        const size_t order = gram.problem->count + 1;
        sf_matrix r = sf_matrix_create(grid, order, order, shifted_entry, &gram);
        if (sf_matrix_cholesky(&r)) return r;
        sf_matrix_free(&r);
    }
}

double *sf_solve_preconditioner(const sf_grid *grid, const sf_problem *problem)
{
    sf_matrix r = factor_shifted(grid, (shifted_gram){.problem = problem, .absolute = 1e-12});
    double *dense = sf_matrix_gather(&r, true);
    sf_matrix_free(&r);
    return dense;
}

/* The triangular factor of [X y], dense. */
static double *factor_rows(const sf_grid *grid, const sf_problem *problem,
                           const double *preconditioner)
{
    const size_t order = problem->count + 1;
    sf_matrix second = factor_shifted(
        grid, (shifted_gram){.problem = problem, .relative = 1e-17, .absolute = 1e-40});
    sf_matrix product = sf_matrix_scatter(grid, order, order, preconditioner, order);
    sf_matrix_multiply_upper(&second, &product);
    sf_matrix_free(&second);
    double *factor = sf_matrix_gather(&product, true);
    sf_matrix_free(&product);
    return factor;
}

typedef struct {
    const sf_problem *problem;
    const double *factor;
} stacked_system;

/* The factor's X above the roots of the penalties, each column in units of its tolerance. So
 * pivoting leaves the least certain columns for last, and a pivot below 1 marks dependence. */
static double stacked_entry(const void *context, size_t row, size_t column)
{
    const stacked_system *system = context;
    const size_t order = system->problem->count + 1;
    const double entry = row < order             ? system->factor[column * order + row]
                         : row - order == column ? sqrt(system->problem->penalties[column])
                                                 : 0;
    return entry / system->problem->tolerances[column];
}

static double stacked_target(const void *context, size_t row, size_t column)
{
    (void)column;
    const stacked_system *system = context;
    const size_t order = system->problem->count + 1;
    return row < order ? system->factor[(order - 1) * order + row] : 0;
}

/* R·(Pᵀβ) = target, in the first `rank` rows. */
typedef struct {
    double *r, *target;
    size_t *order;
    size_t stride, rank;
} reduced_system;

static reduced_system reduce(const sf_grid *grid, const sf_problem *problem, const double *factor)
{
    const size_t count = problem->count;
    const size_t rows = count + 1 + (largest(problem->penalties, count) > 0 ? count : 0);
    const stacked_system system = {problem, factor};
    sf_matrix a = sf_matrix_create(grid, rows, count, stacked_entry, &system);
    sf_matrix b = sf_matrix_create(grid, rows, 1, stacked_target, &system);
    reduced_system reduced = {.order = sf_matrix_pivoted_qr(&a, &b), .stride = rows};
    reduced.r = sf_matrix_gather(&a, true);
    reduced.target = sf_matrix_gather(&b, false);
    sf_matrix_free(&a);
    sf_matrix_free(&b);

    while (reduced.rank < count && fabs(reduced.r[reduced.rank * (rows + 1)]) > 1) reduced.rank++;
    for (size_t j = 0; j < count; j++)
        for (size_t i = 0; i <= j; i++)
            reduced.r[j * rows + i] *= problem->tolerances[reduced.order[j]];
    return reduced;
}

/* Marks the columns past the rank, and those that it takes to express them. */
static void mark_dependent(const sf_matrix *r, const sf_problem *problem,
                           const reduced_system *reduced, bool *dependent)
{
    const size_t rank = reduced->rank, extra = problem->count - rank;
    sf_matrix tail = sf_matrix_scatter(r->grid, rank, extra, reduced->r + rank * reduced->stride,
                                       reduced->stride);
    sf_matrix_divide_upper(r, &tail);
    double *shares = sf_matrix_gather(&tail, false);
    for (size_t j = 0; j < extra; j++) {
        const double noise = fmax(problem->tolerances[reduced->order[rank + j]], 1e-6);
        for (size_t i = 0; i < rank; i++)
            if (fabs(shares[j * rank + i]) > noise) dependent[reduced->order[i]] = true;
    }
    free(shares);
    sf_matrix_free(&tail);
}

static void solve_reduced(const sf_grid *grid, const sf_problem *problem,
                          const reduced_system *reduced, sf_solution *solution)
{
    const size_t count = problem->count;
    sf_matrix r = sf_matrix_scatter(grid, reduced->rank, count, reduced->r, reduced->stride);
    sf_matrix b = sf_matrix_scatter(grid, count, 1, reduced->target, reduced->stride);
    solution->condition =
        sf_matrix_upper_norm(&r, reduced->rank) * sf_matrix_inverse_norm(&r, reduced->rank);
    if (reduced->rank == count) {
        sf_matrix_divide_upper(&r, &b);
    } else {
        mark_dependent(&r, problem, reduced, solution->dependent);
        sf_matrix_shortest_solution(&r, &b);
    }
    double *beta = sf_matrix_gather(&b, false);
    for (size_t j = 0; j < count; j++) solution->coefficients[reduced->order[j]] = beta[j];
    free(beta);
    sf_matrix_free(&b);
    sf_matrix_free(&r);
}

void sf_solve_carefully(const sf_grid *grid, const sf_problem *problem,
                        const double *preconditioner, sf_solution *solution)
{
    const size_t count = problem->count, order = count + 1;
    double *factor = factor_rows(grid, problem, preconditioner);
    const reduced_system reduced = reduce(grid, problem, factor);
    solution->rank = reduced.rank;
    for (size_t j = reduced.rank; j < count; j++) solution->dependent[reduced.order[j]] = true;
    if (reduced.rank > 0) solve_reduced(grid, problem, &reduced, solution);

    double *residuals = factor + count * order;
    for (size_t j = 0; j < count; j++)
        for (size_t i = 0; i <= j; i++)
            residuals[i] -= factor[j * order + i] * solution->coefficients[j];
    solution->residual = 0;
    for (size_t i = 0; i < order; i++) solution->residual += residuals[i] * residuals[i];
    free(reduced.r);
    free(reduced.target);
    free(reduced.order);
    free(factor);
}
