#include "linear/solve/split_factor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/solve/least_norm.h"
#include "linear/solve/norms.h"

/* Of a column's square: with less of it outside the others' span, no Gram matrix will do. */
static const double least_pivot = 1e-12;

typedef struct {
    size_t count; /* of the design's columns */
    sf_elimination *head;
    sf_tail tail;
    sf_system tail_system;
    sf_factor tail_factor;
} split_factor;

static void destroy(void *state)
{
    split_factor *self = state;
    sf_elimination_destroy(self->head);
    sf_factor_free(&self->tail_factor);
    free(self->tail.fits);
    free(self->tail_system.penalties);
    free(self->tail_system.tolerances);
    free(self->tail_system.masked);
    free(self);
}

static const double *fit_of(const split_factor *self, size_t j)
{
    return self->tail.fits + j * self->count;
}

/* Adds to `vector` the tail's columns less their fits, times `coefficients`. */
static void add_tail(const split_factor *self, const double *coefficients, double *vector)
{
    for (size_t j = 0; j < self->tail.count; j++) {
        const double *fit = fit_of(self, j);
        for (size_t c = 0; c < self->count; c++) vector[c] -= fit[c] * coefficients[j];
        vector[self->tail.columns[j]] += coefficients[j];
    }
}

static void solve(const void *state, double *sides, size_t count)
{
    const split_factor *self = state;
    const size_t width = self->tail.count;
    double *reduced = sf_alloc(count * width, sizeof *reduced);
    for (size_t i = 0; i < count * width; i++) {
        const double *side = sides + i / width * self->count, *fit = fit_of(self, i % width);
        reduced[i] = side[self->tail.columns[i % width]];
        for (size_t c = 0; c < self->count; c++) reduced[i] -= fit[c] * side[c];
    }
    if (width > 0) sf_factor_solve(&self->tail_factor, reduced, count);
    sf_elimination_solve(self->head, sides, count, self->count);
    for (size_t i = 0; i < count; i++) add_tail(self, reduced + i * width, sides + i * self->count);
    free(reduced);
}

static void solve_one(const void *state, double *vector)
{
    solve(state, vector, 1);
}

static double *inverse_diagonal(void *state)
{
    const split_factor *self = state;
    double *diagonal = sf_elimination_inverse_diagonal(self->head);
    const size_t width = self->tail.count;
    if (width == 0) return diagonal;
    double *shares = sf_alloc(self->count * width, sizeof *shares);
    for (size_t j = 0; j < width; j++) {
        for (size_t c = 0; c < self->count; c++) shares[c * width + j] = -fit_of(self, j)[c];
        shares[self->tail.columns[j] * width + j] = 1;
    }
    double *solved = sf_copy(shares, self->count * width, sizeof *solved);
    sf_factor_solve(&self->tail_factor, solved, self->count);
    for (size_t i = 0; i < self->count * width; i++) diagonal[i / width] += shares[i] * solved[i];
    free(solved);
    free(shares);
    return diagonal;
}

static const sf_factor_methods methods = {destroy, solve, inverse_diagonal};

static sf_factor create_factor(const sf_system *system, sf_elimination *head)
{
    sf_factor factor = sf_factor_create(system);
    const split_factor self = {.count = system->count, .head = head};
    factor.methods = &methods;
    factor.state = sf_copy(&self, 1, sizeof self);
    return factor;
}

/* Sets the rank and the dependent columns, and makes the solutions those of least norm. */
static void resolve_dependence(sf_factor *factor, const sf_context *context)
{
    const split_factor *self = factor->state;
    const size_t width = self->tail.count, in_tail = width - self->tail_factor.rank;
    size_t in_head = 0;
    for (size_t c = 0; c < self->count; c++) in_head += sf_elimination_skipped(self->head)[c];
    factor->rank = self->count - in_head - in_tail;
    if (factor->rank == self->count) return;

    double *vectors = sf_alloc((in_head + in_tail) * self->count, sizeof *vectors);
    sf_elimination_null_vectors(self->head, vectors);
    /* Those of indicators are sparse but for rounding. */
    for (size_t i = 0; i < in_head * self->count; i++)
        if (fabs(vectors[i]) < 1e-9) vectors[i] = 0;
    double *own = in_tail ? sf_factor_null_vectors(&self->tail_factor) : NULL;
    for (size_t i = 0; i < in_tail; i++)
        add_tail(self, own + i * width, vectors + (in_head + i) * self->count);
    for (size_t i = 0; i < in_head + in_tail; i++) {
        const double least = sf_factor_least_share(
            i < in_head ? 0
                        : self->tail_system
                              .tolerances[self->tail_factor.order[width - in_tail + i - in_head]]);
        for (size_t c = 0; c < self->count; c++)
            factor->dependent[c] |= fabs(vectors[i * self->count + c]) > least;
    }
    sf_project_out(context, vectors, in_head + in_tail, self->count, factor->solutions,
                   factor->system->target_count);
    free(own);
    free(vectors);
}

static bool *unmasked(const sf_system *system)
{
    bool *chosen = sf_alloc(system->count, sizeof *chosen);
    for (size_t c = 0; c < system->count; c++) chosen[c] = !system->masked[c];
    return chosen;
}

static void solve_normal_equations(sf_factor *factor, const sf_products *products)
{
    const sf_system *system = factor->system;
    const size_t count = system->count;
    for (size_t t = 0; t < system->target_count; t++) {
        double *moments = sf_products_columns(products, &(size_t){count + t}, 1);
        double *beta = memcpy(factor->solutions + t * count, moments, count * sizeof *beta);
        solve(factor->state, beta, 1);
        factor->residuals[t] = sf_system_residual(system, moments, t, beta);
        free(moments);
    }
}

/* The first skipped column that may not depend on the others after all, or SF_NOT_FOUND. */
static size_t find_doubtful(const sf_system *system, const sf_design *design, const bool *skipped,
                            bool is_sure)
{
    for (size_t c = 0; c < system->count; c++)
        if (skipped[c] && !(is_sure && sf_design_is_level(design, c) && system->penalties[c] == 0))
            return c;
    for (size_t c = 0; skipped[system->count] && c < system->count; c++)
        if (sf_design_block_of(design, c)->is_keyed) return c;
    return SF_NOT_FOUND;
}

sf_factor sf_split_factor_from_gram(const sf_system *system, const sf_gram *gram,
                                    const double *factors)
{
    const sf_design *design = &sf_gram_plan_of(gram)->terms->design;
    sf_products products = sf_gram_list(gram);
    sf_products_scale(&products, factors);
    bool *chosen = unmasked(system);
    double *floors = sf_alloc(system->count, sizeof *floors);
    const bool is_sure = sf_elimination_set_floors(design, &products, factors, floors);
    for (size_t c = 0; c < system->count; c++)
        if (!sf_design_is_level(design, c) || system->penalties[c] > 0) floors[c] = least_pivot;
    sf_elimination *head = sf_elimination_create(
        gram, &products, (sf_elimination_plan){chosen, system->penalties, floors});

    sf_factor factor = create_factor(system, head);
    const size_t doubtful = find_doubtful(system, design, sf_elimination_skipped(head),
                                          is_sure && !sf_gram_plan_of(gram)->is_signed);
    factor.rank = sf_min(doubtful, system->count);
    const double inverse_norm =
        doubtful == SF_NOT_FOUND
            ? sf_design_inverse_norm(solve_one, factor.state, system->count, system->penalties)
            : INFINITY;
    if (sf_factor_is_resolved(&factor, inverse_norm)) {
        factor.condition =
            sf_design_norm(&products, system->count, chosen, system->penalties) * inverse_norm;
        solve_normal_equations(&factor, &products);
        resolve_dependence(&factor, sf_gram_context(gram));
    }
    free(floors);
    free(chosen);
    sf_products_free(&products);
    return factor;
}

static void factor_tail(split_factor *self, const sf_system *system, sf_tail tail)
{
    self->tail = tail;
    self->tail_system =
        (sf_system){tail.count, system->target_count, sf_alloc(tail.count, sizeof(double)),
                    sf_alloc(tail.count, sizeof(double)), sf_alloc(tail.count, sizeof(bool))};
    for (size_t j = 0; j < tail.count; j++) {
        self->tail_system.penalties[j] = system->penalties[tail.columns[j]];
        self->tail_system.tolerances[j] = system->tolerances[tail.columns[j]];
        self->tail_system.masked[j] = system->masked[tail.columns[j]];
    }
    self->tail_factor = sf_factor_from_rows(&self->tail_system, tail.rows);
    sf_matrix_release(tail.rows);
}

sf_factor sf_split_factor_from_parts(const sf_system *system, const sf_gram *gram,
                                     const sf_products *products, sf_elimination *head,
                                     sf_tail tail)
{
    sf_factor factor = create_factor(system, head);
    split_factor *self = factor.state;
    factor_tail(self, system, tail);
    for (size_t t = 0; t < system->target_count; t++) {
        double *beta = memcpy(factor.solutions + t * self->count, fit_of(self, tail.count + t),
                              self->count * sizeof *beta);
        const double *own = self->tail_factor.solutions + t * tail.count;
        add_tail(self, own, beta);
        double head_penalty = 0;
        for (size_t c = 0; c < self->count; c++)
            head_penalty += system->penalties[c] * beta[c] * beta[c];
        for (size_t j = 0; j < tail.count; j++)
            head_penalty -= self->tail_system.penalties[j] * own[j] * own[j];
        factor.residuals[t] = fmax(self->tail_factor.residuals[t] - head_penalty, 0);
    }
    bool *chosen = unmasked(system);
    factor.condition = sf_design_norm(products, system->count, chosen, system->penalties) *
                       sf_design_inverse_norm(solve_one, self, system->count, system->penalties);
    free(chosen);
    resolve_dependence(&factor, sf_gram_context(gram));
    return factor;
}
