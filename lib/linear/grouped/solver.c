#include "linear/grouped/solver.h"

#include <stdlib.h>

#include "core/memory.h"
#include "linear/accuracy.h"

typedef sf_double_double pair;

/* A kernel sums so many products sooner than a loop does. */
enum { FEWEST_IN_VECTORS = 16 };

/* The factor has a row for each fitted column, then for each target, and last for the means. */
struct sf_solver_space {
    const sf_kernels *kernels;
    sf_reason fault; /* of the moments */
    bool has_own_roles, has_indicators;
    int64_t *counts;    /* [F] 1 for a column that is not all zeros */
    double *epsilons;   /* [F] */
    size_t *fitted;     /* [rank] design columns */
    pair *lower;        /* [rank + T + 1][rank] L */
    pair *reciprocals;  /* [rank] of D */
    pair *row;          /* [rank] */
    double *squares;    /* [rank] the matrix's diagonal */
    double *tolerances; /* [rank] a column that is this close to the others' span depends on them */
    double *spare;      /* [rank] */
};

sf_group_solver sf_group_solver_create(const sf_frame *frame)
{
    const sf_design *design = &frame->terms.design;
    const size_t count = design->count, targets = design->target_count;
    struct sf_solver_space *space = sf_alloc_aligned(1, sizeof *space);
    *space = (struct sf_solver_space){
        .kernels = frame->context->kernels,
        .counts = sf_alloc_aligned(count, sizeof(int64_t)),
        .epsilons = sf_alloc(count, sizeof(double)),
        .fitted = sf_alloc_aligned(count, sizeof(size_t)),
        .lower = sf_alloc_aligned((count + targets + 1) * count, sizeof(pair)),
        .reciprocals = sf_alloc_aligned(count, sizeof(pair)),
        .row = sf_alloc_aligned(count, sizeof(pair)),
        .squares = sf_alloc_aligned(count, sizeof(double)),
        .tolerances = sf_alloc_aligned(count, sizeof(double)),
        .spare = sf_alloc_aligned(count, sizeof(double))};
    space->has_own_roles = design->basis_count > 0;
    for (size_t c = 0; c < count; c++) {
        const sf_column *source = &frame->context->table->schema.columns[design->features[c]];
        space->epsilons[c] = source->has_levels ? DBL_EPSILON : source->epsilon;
        space->has_own_roles |= sf_design_block_of(design, c)->has_levels;
        space->has_indicators |= sf_design_is_level(design, c);
    }
    sf_group_solver solver = {.columns = count,
                              .targets = targets,
                              .intercept = frame->settings->intercept,
                              .terms = frame->terms,
                              .coefficients = sf_alloc_aligned(targets * count, sizeof(double)),
                              .intercepts = sf_alloc_aligned(targets, sizeof(double)),
                              .residuals = sf_alloc_aligned(targets, sizeof(double)),
                              .explained = sf_alloc_aligned(targets, sizeof(double)),
                              .inverse = sf_alloc_aligned(count + 1, sizeof(double)),
                              .space = space};
    solver.terms.roles = sf_alloc_aligned(count, sizeof(int64_t));
    return solver;
}

void sf_group_solver_free(sf_group_solver *solver)
{
    struct sf_solver_space *space = solver->space;
    if (!space) return;
    void *const arrays[] = {space->counts,       space->epsilons,      space->fitted,
                            space->lower,        space->reciprocals,   space->row,
                            space->squares,      space->tolerances,    space->spare,
                            solver->terms.roles, solver->coefficients, solver->intercepts,
                            solver->residuals,   solver->explained,    solver->inverse};
    for (size_t i = 0; i < SF_COUNT(arrays); i++) free(arrays[i]);
    free(space);
}

double sf_group_solver_bytes(size_t order)
{
    return (double)(order * (order + 8) * sizeof(pair));
}

static size_t order_of(const sf_group_solver *solver)
{
    return solver->columns + solver->targets;
}

void sf_group_solver_take(sf_group_solver *solver, const sf_comoments *moments)
{
    struct sf_solver_space *space = solver->space;
    solver->moments = moments;
    solver->culprit = SF_NOT_FOUND;
    space->fault = sf_comoments_fault(moments, order_of(solver), solver->columns, &solver->culprit);
    if (!space->has_own_roles) return;
    for (size_t c = 0; c < solver->columns; c++)
        space->counts[c] =
            sf_group_mean(moments, c) != 0 || sf_group_square(moments, order_of(solver), c) != 0;
    sf_linear_terms_assign_roles(&solver->terms, space->counts, solver->intercept);
}

double sf_group_total_square(const sf_group_solver *solver, size_t column, bool centred)
{
    const double mean = centred ? 0 : sf_group_mean(solver->moments, column);
    return sf_group_square(solver->moments, order_of(solver), column) +
           solver->moments->weight.high * mean * mean;
}

const double *sf_group_penalties(const sf_group_solver *solver, double ridge, bool standardize,
                                 double *penalties)
{
    if (ridge == 0) return NULL;
    const double weight = solver->moments->weight.high;
    for (size_t c = 0; c < solver->columns; c++)
        penalties[c] = ridge * (standardize ? sf_group_total_square(solver, c, true) / weight : 1);
    return penalties;
}

/* Without an intercept, it is about zero. */
static inline pair product_of(const sf_group_solver *solver, size_t a, size_t b)
{
    const sf_comoments *moments = solver->moments;
    const pair centred = moments->entries[sf_product_place(order_of(solver), a, b)];
    if (solver->intercept) return centred;
    const pair sum = dd_multiply(moments->weight, moments->entries[a]);
    return dd_add(centred, dd_multiply(sum, moments->entries[b]));
}

/* A penalty keeps a constant column at 0, and makes a reference level one like any other. */
static sf_reason choose_columns(sf_group_solver *solver, const double *penalties)
{
    struct sf_solver_space *space = solver->space;
    size_t constant = SF_NOT_FOUND, parameters = solver->intercept;
    for (size_t c = 0; c < solver->columns; c++) {
        const int64_t role = solver->terms.roles[c];
        if (role == SF_UNSEEN || (role == SF_REFERENCE && !penalties)) continue;
        parameters++;
        const double square = sf_group_total_square(solver, c, solver->intercept);
        const double noise =
            sf_stored_noise(space->epsilons[c], sf_group_total_square(solver, c, false));
        if (square <= noise * noise) {
            constant = sf_min(constant, c);
            continue;
        }
        space->squares[solver->rank] = square + (penalties ? penalties[c] : 0);
        space->tolerances[solver->rank] =
            noise + SF_SOLVER_NOISE * sqrt(space->squares[solver->rank]);
        space->fitted[solver->rank++] = c;
    }
    if (penalties) return SF_NO_REASON;
    if ((uint64_t)solver->moments->used < parameters) return SF_TOO_FEW_ROWS;
    solver->culprit = constant;
    return constant == SF_NOT_FOUND ? SF_NO_REASON : SF_CONSTANT_COLUMN;
}

/* Turns the first `count` entries of the space's row, from the matrix, into row `index` of L.
 * Returns what is left of its `diagonal`. */
static inline pair eliminate(const sf_group_solver *solver, size_t index, size_t count,
                             pair diagonal)
{
    const struct sf_solver_space *space = solver->space;
    pair *row = space->row, *own = space->lower + index * solver->rank;
    for (size_t j = 0; j < count; j++) {
        const pair *above = space->lower + j * solver->rank;
        const size_t whole = j < FEWEST_IN_VECTORS ? 0 : j - j % SF_LANES;
        pair entry = whole ? dd_minus(row[j], space->kernels->pair_dot(row, above, whole)) : row[j];
        for (size_t k = whole; k < j; k++) entry = dd_minus(entry, dd_multiply(row[k], above[k]));
        row[j] = entry;
        own[j] = dd_multiply(entry, space->reciprocals[j]);
        diagonal = dd_minus(diagonal, dd_multiply(entry, own[j]));
    }
    return diagonal;
}

/* Leaves in `spare` the squared length of each column of the matrix, scaled to a unit diagonal. */
static sf_reason factor(sf_group_solver *solver, const double *penalties)
{
    const struct sf_solver_space *space = solver->space;
    for (size_t i = 0; i < solver->rank; i++) {
        const size_t c = space->fitted[i];
        space->spare[i] = 1;
        for (size_t j = 0; j < i; j++) {
            const double entry = (space->row[j] = product_of(solver, c, space->fitted[j])).high;
            const double scaled = entry / space->squares[i] * (entry / space->squares[j]);
            space->spare[i] += scaled;
            space->spare[j] += scaled;
        }
        const pair diagonal =
            dd_add(product_of(solver, c, c), dd_of(penalties ? penalties[c] : 0, 0));
        const pair pivot = eliminate(solver, i, i, diagonal);
        if (!(pivot.high > space->tolerances[i] * space->tolerances[i])) {
            solver->culprit = c;
            return pivot.high < -1e-6 * diagonal.high ? SF_INDEFINITE : SF_DEPENDENT_COLUMN;
        }
        space->reciprocals[i] = dd_divide(dd_of(1, 0), pivot);
    }
    return SF_NO_REASON;
}

/* An entry of the inverse's diagonal, from that column of L⁻¹. */
static double invert_column(const sf_group_solver *solver, size_t j)
{
    const struct sf_solver_space *space = solver->space;
    double *column = space->spare, sum = space->reciprocals[j].high;
    column[j] = 1;
    for (size_t i = j + 1; i < solver->rank; i++) {
        const pair *lower = space->lower + i * solver->rank;
        double entry = 0;
        for (size_t k = j; k < i; k++) entry -= lower[k].high * column[k];
        column[i] = entry;
        sum += entry * (entry * space->reciprocals[i].high);
    }
    return sum;
}

/* The entry of the inverse also says how far a column is from the span of all the others. */
static sf_reason invert(sf_group_solver *solver, const double *penalties)
{
    const struct sf_solver_space *space = solver->space;
    double longest = 1, inflation = 1;
    for (size_t i = 0; i < solver->rank; i++) longest = fmax(longest, space->spare[i]);
    solver->freedom = (double)solver->rank;
    for (size_t i = 0; i < solver->rank; i++) {
        const size_t c = space->fitted[i];
        const double entry = solver->inverse[c] = invert_column(solver, i);
        if (!(entry * space->tolerances[i] * space->tolerances[i] < 1)) {
            solver->culprit = c;
            return SF_DEPENDENT_COLUMN;
        }
        inflation = fmax(inflation, entry * space->squares[i]);
        if (penalties) solver->freedom -= entry * penalties[c];
    }
    const double square = sqrt(longest) * inflation;
    solver->condition = sqrt(square);
    solver->growth = fmax(square * solver->moments->noise / DBL_EPSILON, solver->condition);
    return SF_NO_REASON;
}

/* Without an intercept, the means tell what is left of a column of ones once it is fitted. */
static void invert_intercept(sf_group_solver *solver)
{
    const struct sf_solver_space *space = solver->space;
    const sf_comoments *moments = solver->moments;
    for (size_t j = 0; j < solver->rank; j++) space->row[j] = moments->entries[space->fitted[j]];
    const pair negative =
        eliminate(solver, solver->rank + solver->targets, solver->rank, dd_of(0, 0));
    solver->inverse[solver->columns] = 1 / moments->weight.high - negative.high;
    solver->has_constant = solver->intercept || space->has_indicators;
    if (solver->has_constant) return;

    double noise = 0;
    for (size_t j = 0; j < solver->rank; j++) {
        const size_t c = space->fitted[j];
        noise += space->tolerances[j] * space->tolerances[j] / space->squares[j];
        solver->has_constant |= sf_group_total_square(solver, c, true) == 0;
    }
    solver->has_constant |=
        dd_add(dd_of(1, 0), dd_multiply(moments->weight, negative)).high <= noise;
}

/* Turns a target's row of L into its coefficients. */
static void substitute(const sf_group_solver *solver, pair *solution)
{
    for (size_t k = solver->rank; k-- > 1;) {
        const pair *lower = solver->space->lower + k * solver->rank;
        for (size_t j = 0; j < k; j++)
            solution[j] = dd_minus(solution[j], dd_multiply(lower[j], solution[k]));
    }
}

void sf_group_invert(const sf_group_solver *solver, double *inverse)
{
    const struct sf_solver_space *space = solver->space;
    const size_t last = solver->rank + solver->targets;
    pair *column = space->lower + last * solver->rank;
    for (size_t i = 0; i < solver->columns * solver->columns; i++) inverse[i] = 0;
    for (size_t i = 0; i < solver->rank; i++) {
        for (size_t j = 0; j < solver->rank; j++) space->row[j] = dd_of(i == j, 0);
        eliminate(solver, last, solver->rank, dd_of(0, 0));
        substitute(solver, column);
        for (size_t j = 0; j < solver->rank; j++)
            inverse[space->fitted[i] * solver->columns + space->fitted[j]] = dd_value(column[j]);
    }
}

static void solve_target(sf_group_solver *solver, size_t t, const double *penalties,
                         const double *base)
{
    const struct sf_solver_space *space = solver->space;
    const sf_comoments *moments = solver->moments;
    const size_t target = solver->columns + t;
    for (size_t j = 0; j < solver->rank; j++) {
        const size_t c = space->fitted[j];
        space->row[j] = product_of(solver, target, c);
        if (penalties && base)
            space->row[j] = dd_minus(space->row[j], two_product(penalties[c], base[c]));
    }
    const pair total = product_of(solver, target, target);
    pair residual = eliminate(solver, solver->rank + t, solver->rank, total);
    pair *solution = space->lower + (solver->rank + t) * solver->rank;
    pair intercept = moments->entries[target];
    double explained =
        solver->intercept ? moments->weight.high * intercept.high * intercept.high : 0;
    for (size_t j = 0; j < solver->rank; j++) explained += space->row[j].high * solution[j].high;
    substitute(solver, solution);

    double largest = total.high; /* square among the terms that cancel in the residual */
    for (size_t j = 0; j < solver->rank; j++) {
        const size_t c = space->fitted[j];
        const double slope = solver->coefficients[t * solver->columns + c] =
            dd_value(solution[j]) + 0.0;
        intercept = dd_minus(intercept, dd_multiply(solution[j], moments->entries[c]));
        largest = fmax(largest, slope * (slope * space->squares[j]));
        if (!penalties) continue;
        const pair pull = dd_multiply(dd_of(penalties[c], 0), solution[j]);
        residual = dd_minus(residual, dd_multiply(pull, solution[j]));
    }
    const bool is_exact = !penalties && (size_t)moments->used == solver->rank + solver->intercept;
    solver->intercepts[t] = solver->intercept ? intercept.high : 0;
    solver->residuals[t] = is_exact ? 0 : fmax(residual.high, 0);
    solver->explained[t] = explained;
    if (is_exact || largest == 0) return;
    solver->residual_growth = fmax(solver->residual_growth,
                                   largest / solver->residuals[t] * moments->noise / DBL_EPSILON);
}

static void clear_solution(sf_group_solver *solver)
{
    for (size_t t = 0; t < solver->targets; t++) {
        solver->intercepts[t] = solver->residuals[t] = NAN;
        for (size_t c = 0; c < solver->columns; c++)
            solver->coefficients[t * solver->columns + c] =
                solver->terms.roles[c] == SF_UNSEEN ? NAN : 0;
    }
    for (size_t c = 0; c < solver->columns; c++) solver->inverse[c] = 0;
    solver->rank = 0;
    solver->residual_growth = 0;
}

sf_reason sf_group_solve(sf_group_solver *solver, const double *penalties, const double *base)
{
    clear_solution(solver);
    sf_reason reason = solver->space->fault;
    if (!reason) reason = choose_columns(solver, penalties);
    if (!reason) reason = factor(solver, penalties);
    if (!reason) reason = invert(solver, penalties);
    if (reason) return reason;
    /* No column is that close to the others, so it is the sums that are too rough. */
    if (solver->growth > solver->condition &&
        solver->growth * DBL_EPSILON > pow(10, -SF_FEWEST_DIGITS))
        return SF_TOO_FEW_DIGITS;
    solver->culprit = SF_NOT_FOUND;
    invert_intercept(solver);
    for (size_t t = 0; t < solver->targets; t++) solve_target(solver, t, penalties, base);
    return SF_NO_REASON;
}
