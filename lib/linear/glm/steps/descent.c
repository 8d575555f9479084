#include "linear/glm/steps/descent.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "linear/algebra/cholesky.h"
#include "linear/algebra/symmetric.h"

/* Of an unknown's diagonal: with less of it outside the others' span, that is mostly rounding. */
static const double least_pivot = 1e-12;

/* Of the unknowns' length: conjugate gradients do not go on for moves that are shorter. */
static const double least_move = 1e-12;

/* Each round but the last changes which unknowns are 0. */
enum { MOST_ROUNDS = 2000 };

/* From so many unknowns, a dense matrix has outgrown the second-level cache. */
enum { MANY_UNKNOWNS = 384 };

typedef struct {
    const sf_quadratic *quadratic;
    double *unknowns, *slopes;
} descent;

/* The unknowns that are free to move either way, and the factor of their equations. Arrays are
 * [count]. */
typedef struct {
    size_t count, *members;
    double *units; /* by which the equations are multiplied, to bring the diagonal to 1 */
    sf_cholesky factor;
    size_t rank;
} face;

static double unpenalised_diagonal(const sf_quadratic *quadratic, size_t j)
{
    return quadratic->matrix ? quadratic->matrix[j * quadratic->count + j]
                             : quadratic->sparse->diagonal[j];
}

static double diagonal_of(const sf_quadratic *quadratic, size_t j)
{
    return unpenalised_diagonal(quadratic, j) + quadratic->l2[j];
}

static void add_row(const sf_quadratic *quadratic, size_t j, double factor, double *restrict sums)
{
    if (factor == 0) return;
    if (!quadratic->matrix) {
        sf_sparse_rows_add(quadratic->sparse, j, factor, sums);
        return;
    }
    const size_t count = quadratic->count;
    const double *restrict row = quadratic->matrix + j * count;
    for (size_t i = 0; i < count; i++) sums[i] += factor * row[i];
}

static bool is_large(const sf_quadratic *quadratic)
{
    return quadratic->matrix && quadratic->kernels && quadratic->count >= MANY_UNKNOWNS;
}

static void multiply(const sf_quadratic *quadratic, const double *vector, double *product)
{
    sf_symmetric_multiply(quadratic->kernels, quadratic->threads, quadratic->count,
                          quadratic->matrix, vector, product);
}

/* `space` is [count]. */
static const double *row_of(const sf_quadratic *quadratic, size_t j, double *space)
{
    if (quadratic->matrix) return quadratic->matrix + j * quadratic->count;
    memset(space, 0, quadratic->count * sizeof *space);
    add_row(quadratic, j, 1, space);
    return space;
}

static bool is_movable(const sf_quadratic *quadratic, size_t j)
{
    return isfinite(quadratic->l1[j]) && diagonal_of(quadratic, j) > 0;
}

static void move_to(const descent *self, size_t j, double value)
{
    add_row(self->quadratic, j, self->unknowns[j] - value, self->slopes);
    self->unknowns[j] = value;
}

/* The squared lengths of a sweep's moves and of the unknowns, by the diagonal. */
typedef struct {
    double moves, unknowns;
} lengths;

static lengths sweep(const descent *self)
{
    const sf_quadratic *quadratic = self->quadratic;
    lengths found = {0, 0};
    for (size_t j = 0; j < quadratic->count; j++) {
        if (!is_movable(quadratic, j)) continue;
        const double diagonal = diagonal_of(quadratic, j), old = self->unknowns[j];
        const double pull = self->slopes[j] + unpenalised_diagonal(quadratic, j) * old;
        const double excess = fabs(pull) - quadratic->l1[j];
        const double value = excess > 0 ? copysign(excess, pull) / diagonal : 0;
        move_to(self, j, value);
        found.moves += diagonal * (value - old) * (value - old);
        found.unknowns += diagonal * value * value;
    }
    return found;
}

/* Appends the members that lead, or the others. `unknowns` is null to take all that can move. */
static void list_members(const sf_quadratic *quadratic, const double *unknowns, bool leading,
                         face *on)
{
    for (size_t j = 0; j < quadratic->count; j++) {
        const bool leads = !quadratic->matrix && sf_sparse_rows_leads(quadratic->sparse, j);
        const bool is_held = unknowns && unknowns[j] == 0 && quadratic->l1[j] > 0;
        if (leads == leading && is_movable(quadratic, j) && !is_held) on->members[on->count++] = j;
    }
}

/* A `damping` raises the diagonal by that share, so that no unknown is skipped: a step along a
 * dependence then goes on until one of them is 0. A ridge counts towards it, since the damping
 * would otherwise add to a slight one. */
static face factor_face(const sf_quadratic *quadratic, const double *unknowns, double damping)
{
    face on = {.members = sf_alloc(quadratic->count, sizeof(size_t)),
               .units = sf_alloc(quadratic->count, sizeof(double))};
    list_members(quadratic, unknowns, true, &on);
    const size_t lead = on.count;
    list_members(quadratic, unknowns, false, &on);
    double *floors = sf_alloc(2 * quadratic->count, sizeof *floors);
    for (size_t a = 0; a < on.count; a++) {
        const double diagonal = diagonal_of(quadratic, on.members[a]);
        const double raise = fmax(damping - quadratic->l2[on.members[a]] / diagonal, 0);
        floors[a] = least_pivot;
        on.units[a] = 1 / sqrt(diagonal * (1 + raise));
    }
    on.factor = sf_cholesky_create(quadratic->kernels, quadratic->threads, on.count, lead);
    for (size_t a = lead; a < on.count; a++) {
        const double *row = row_of(quadratic, on.members[a], floors + quadratic->count);
        for (size_t b = 0; b < a; b++)
            *sf_cholesky_entry(&on.factor, a, b) = row[on.members[b]] * on.units[a] * on.units[b];
    }
    sf_cholesky_factor(&on.factor, floors);
    for (size_t a = 0; a < on.count; a++) on.rank += !sf_cholesky_skips(&on.factor, a);
    free(floors);
    return on;
}

static void free_face(face *on)
{
    free(on->members);
    free(on->units);
    sf_cholesky_free(&on->factor);
}

/* `side` has an entry for each member. */
static void solve_on(const face *on, double *side)
{
    for (size_t a = 0; a < on->count; a++) side[a] *= on->units[a];
    sf_cholesky_solve(&on->factor, side, 1);
    for (size_t a = 0; a < on->count; a++) side[a] *= on->units[a];
}

static double objective_change(const descent *self, const descent *before)
{
    const sf_quadratic *quadratic = self->quadratic;
    double sum = 0;
    for (size_t j = 0; j < quadratic->count; j++) {
        const double new = self->unknowns[j], old = before->unknowns[j];
        if (new == old) continue;
        sum += (new - old) *
               (quadratic->l2[j] * (new + old) - self->slopes[j] - before->slopes[j]) / 2;
        sum += quadratic->l1[j] * (fabs(new) - fabs(old));
    }
    return sum;
}

/* The share of its step at which an unknown comes to rest at 0, or infinity. */
static double share_to_zero(const descent *self, size_t j, double step)
{
    const double value = self->unknowns[j];
    return self->quadratic->l1[j] > 0 && value * step < 0 ? -value / step : INFINITY;
}

static void take_step(const descent *self, const face *on, const double *steps, double share)
{
    for (size_t a = 0; a < on->count; a++) {
        const size_t j = on->members[a];
        const bool stops = share_to_zero(self, j, steps[a]) <= share;
        move_to(self, j, stops ? 0 : self->unknowns[j] + share * steps[a]);
    }
}

/* Up to the first change of sign a step always gains. A longer one that stops each unknown at 0
 * mostly gains more. */
static void search_along(const descent *self, const face *on, const double *steps, double safe)
{
    const size_t count = self->quadratic->count;
    const descent before = {self->quadratic, sf_copy(self->unknowns, count, sizeof(double)),
                            sf_copy(self->slopes, count, sizeof(double))};
    bool has_gained = false;
    for (int halvings = 0; !has_gained && halvings < 8 && ldexp(1, -halvings) > safe; halvings++) {
        take_step(self, on, steps, ldexp(1, -halvings));
        has_gained = objective_change(self, &before) < 0;
        if (has_gained) break;
        memcpy(self->unknowns, before.unknowns, count * sizeof(double));
        memcpy(self->slopes, before.slopes, count * sizeof(double));
    }
    if (!has_gained) take_step(self, on, steps, safe);
    free(before.unknowns);
    free(before.slopes);
}

/* Newton's step for the unknowns that are not 0, as long as they keep their signs. It has settled
 * if they all do. */
static sf_descent_outcome solve_face(const descent *self, double damping)
{
    const sf_quadratic *quadratic = self->quadratic;
    face on = factor_face(quadratic, self->unknowns, damping);
    double *steps = sf_alloc(on.count, sizeof *steps), safe = 1;
    for (size_t a = 0; a < on.count; a++) {
        const size_t j = on.members[a];
        steps[a] = self->slopes[j] - quadratic->l2[j] * self->unknowns[j] -
                   copysign(quadratic->l1[j], self->unknowns[j]);
    }
    solve_on(&on, steps);
    for (size_t a = 0; a < on.count; a++)
        safe = fmin(safe, share_to_zero(self, on.members[a], steps[a]));
    search_along(self, &on, steps, safe);
    const sf_descent_outcome outcome = {safe == 1, on.rank};
    free(steps);
    free_face(&on);
    return outcome;
}

static bool is_unpenalised(const sf_quadratic *quadratic)
{
    for (size_t j = 0; j < quadratic->count; j++)
        if (is_movable(quadratic, j) && quadratic->l1[j] + quadratic->l2[j] > 0) return false;
    return true;
}

/* Whether no unknown that is 0 is pulled away from it by more than rounding. */
static bool zeros_hold(const descent *self)
{
    const sf_quadratic *quadratic = self->quadratic;
    for (size_t j = 0; j < quadratic->count; j++)
        if (self->unknowns[j] == 0 && quadratic->l1[j] > 0 && is_movable(quadratic, j) &&
            fabs(self->slopes[j]) > quadratic->l1[j] * (1 + 1e-9))
            return false;
    return true;
}

/* As many as take about as long as a factor, whose arithmetic is some 8 times faster. */
static size_t sweeps_for_a_factor(const sf_quadratic *quadratic)
{
    if (quadratic->matrix) return quadratic->count / 24;
    const sf_sparse_rows *rows = quadratic->sparse;
    const size_t rest = rows->order - rows->lead;
    return rest * rest * (rows->lead + rest / 3) / 8 / (rows->order + rows->starts[rows->order]);
}

static bool is_smooth(const sf_quadratic *quadratic)
{
    for (size_t j = 0; j < quadratic->count; j++)
        if (is_movable(quadratic, j) && quadratic->l1[j] > 0) return false;
    return true;
}

/* Moves can be short far from the minimum, where columns are nearly dependent. A ridge bounds that
 * distance by their length over its least share of a diagonal. Returns the length, as a share of
 * the unknowns', below which that bound is √accuracy; or ∞ if there is no such bound. */
static double safe_move(const sf_quadratic *quadratic, double accuracy)
{
    if (!is_smooth(quadratic)) return INFINITY;
    double least = INFINITY;
    for (size_t j = 0; j < quadratic->count; j++)
        if (is_movable(quadratic, j) && quadratic->l2[j] > 0)
            least = fmin(least, quadratic->l2[j] / diagonal_of(quadratic, j));
    return sqrt(accuracy) * least;
}

/* The sweeps have settled if their moves shrink so fast
 * that all those to come add up to little. */
static bool sweeps_settle(const descent *self, double accuracy, double *travelled)
{
    const double safe = safe_move(self->quadratic, accuracy);
    double last = 0;
    for (size_t i = 0; i < 4 + sweeps_for_a_factor(self->quadratic); i++) {
        const lengths found = sweep(self);
        const double length = sqrt(found.moves);
        *travelled += length;
        if (length <= 4 * DBL_EPSILON * sqrt(found.unknowns)) return true;
        const bool is_safe = length / safe <= sqrt(found.unknowns);
        if (is_safe && length <= 0.8 * last && 5 * length <= accuracy * *travelled) return true;
        last = length;
    }
    return false;
}

/* Sets `moves` to those that a sweep would make if each unknown moved alone. */
static lengths separate_moves(const descent *self, double *moves)
{
    const sf_quadratic *quadratic = self->quadratic;
    lengths found = {0, 0};
    for (size_t j = 0; j < quadratic->count; j++) {
        if (!is_movable(quadratic, j)) continue;
        const double diagonal = diagonal_of(quadratic, j), value = self->unknowns[j];
        moves[j] = (self->slopes[j] - quadratic->l2[j] * value) / diagonal;
        found.moves += diagonal * moves[j] * moves[j];
        found.unknowns += diagonal * value * value;
    }
    return found;
}

/* Conjugate gradients, for a ridge alone. An iteration reads the matrix once, as a sweep does, but
 * on all threads, and far fewer are needed where columns are correlated or outnumber the rows. */
static bool gradients_settle(const descent *self, double accuracy)
{
    const sf_quadratic *quadratic = self->quadratic;
    const size_t count = quadratic->count;
    double *moves = sf_alloc(3 * count, sizeof *moves), *direction = moves + count;
    double *product = direction + count, first = 0, last = INFINITY;
    const double safe = safe_move(quadratic, accuracy);
    bool has_settled = false;
    for (size_t i = 0; i < 4 + 2 * sweeps_for_a_factor(quadratic); i++) {
        const lengths found = separate_moves(self, moves);
        if (i == 0) first = found.moves;
        const double length = sqrt(found.moves), size = sqrt(found.unknowns);
        const double wanted = fmax(accuracy * sqrt(first) / 5, i > 0 ? least_move * size : 0);
        has_settled = length <= fmax(fmin(wanted, safe * size), 4 * DBL_EPSILON * size);
        if (has_settled) break;
        for (size_t j = 0; j < count; j++)
            direction[j] = moves[j] + found.moves / last * direction[j];
        last = found.moves;
        multiply(quadratic, direction, product);
        double curvature = 0;
        for (size_t j = 0; j < count; j++)
            curvature += direction[j] * (product[j] + quadratic->l2[j] * direction[j]);
        if (!(curvature > 0)) break;
        for (size_t j = 0; j < count; j++) {
            self->unknowns[j] += last / curvature * direction[j];
            self->slopes[j] -= last / curvature * product[j];
        }
    }
    free(moves);
    return has_settled;
}

sf_descent_outcome sf_quadratic_minimise(const sf_quadratic *quadratic, double accuracy,
                                         double *unknowns, double *slopes)
{
    descent self = {.quadratic = quadratic};
    self.unknowns = unknowns;
    self.slopes = slopes;
    if (is_unpenalised(quadratic)) return solve_face(&self, 0);
    double travelled = 0;
    const bool takes_gradients = is_large(quadratic) && is_smooth(quadratic);
    bool keeps_signs = !takes_gradients;
    bool has_settled = takes_gradients && gradients_settle(&self, accuracy);
    for (size_t round = 0; round < MOST_ROUNDS && !has_settled; round++) {
        /* A sweep could at once free an unknown that has just been stopped. */
        has_settled = keeps_signs && sweeps_settle(&self, accuracy, &travelled);
        if (has_settled) break;
        keeps_signs = solve_face(&self, 4 * least_pivot).has_settled;
        has_settled = keeps_signs && zeros_hold(&self);
    }
    return (sf_descent_outcome){has_settled, 0};
}

double sf_quadratic_form(const sf_quadratic *quadratic, const double *vector, double *product)
{
    const size_t count = quadratic->count;
    size_t zeros = 0;
    for (size_t j = 0; j < count; j++) zeros += vector[j] == 0;
    memset(product, 0, count * sizeof *product);
    if (is_large(quadratic) && zeros < count / 2)
        multiply(quadratic, vector, product);
    else
        for (size_t j = 0; j < count; j++) add_row(quadratic, j, vector[j], product);
    double sum = 0;
    for (size_t j = 0; j < count; j++) sum += vector[j] * product[j];
    return sum;
}

size_t sf_quadratic_invert(const sf_quadratic *quadratic, double *diagonal, double *sides,
                           size_t count)
{
    const size_t order = quadratic->count;
    face all = factor_face(quadratic, NULL, 0);
    double *own = sf_alloc(all.count, sizeof *own);
    sf_cholesky_inverse_diagonal(&all.factor, own);
    memset(diagonal, 0, order * sizeof *diagonal);
    for (size_t a = 0; a < all.count; a++)
        diagonal[all.members[a]] = own[a] * all.units[a] * all.units[a];
    for (double *side = sides; side < sides + count * order; side += order) {
        for (size_t a = 0; a < all.count; a++) own[a] = side[all.members[a]];
        solve_on(&all, own);
        memset(side, 0, order * sizeof *side);
        for (size_t a = 0; a < all.count; a++) side[all.members[a]] = own[a];
    }
    const size_t rank = all.rank;
    free(own);
    free_face(&all);
    return rank;
}
