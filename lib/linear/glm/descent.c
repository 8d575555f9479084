#include "linear/glm/descent.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);
void dpotri_(const char *, const int *, double *, const int *, int *, size_t);
void dpotrs_(const char *, const int *, const int *, const double *, const int *, double *,
             const int *, int *, size_t);

static bool sf_blas_cholesky(size_t count, double *matrix)
{
    int order = (int)count, info;
    dpotrf_("U", &order, matrix, &order, &info, 1);
    return info == 0;
}

static void sf_blas_cholesky_solve(size_t count, const double *factor, double *side)
{
    int order = (int)count, one = 1, info;
    dpotrs_("U", &order, &one, factor, &order, side, &order, &info, 1);
}

static void sf_blas_cholesky_invert(size_t count, double *factor)
{
    int order = (int)count, info;
    dpotri_("U", &order, factor, &order, &info, 1);
}

/* The diagonal is raised by this share, so that dependent columns can be factored too. */
static const double least_damping = 1e-13;

/* Each round but the last changes which unknowns are 0. */
enum { MOST_ROUNDS = 2000 };

typedef struct {
    const sf_quadratic *quadratic;
    double *unknowns, *slopes;
} descent;

/* The unknowns that are free to move either way, and their equations' factor. */
typedef struct {
    size_t count, *members;
    double *factor; /* null if the matrix is not finite */
    double damping;
} face;

static double diagonal_of(const sf_quadratic *quadratic, size_t j)
{
    return quadratic->matrix[j * quadratic->count + j] + quadratic->l2[j];
}

static bool is_movable(const sf_quadratic *quadratic, size_t j)
{
    return isfinite(quadratic->l1[j]) && diagonal_of(quadratic, j) > 0;
}

static void move_to(const descent *self, size_t j, double value)
{
    const size_t count = self->quadratic->count;
    const double *restrict row = self->quadratic->matrix + j * count;
    const double change = value - self->unknowns[j];
    double *restrict slopes = self->slopes;
    for (size_t i = 0; change != 0 && i < count; i++) slopes[i] -= change * row[i];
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
        const double pull = self->slopes[j] + quadratic->matrix[j * quadratic->count + j] * old;
        const double excess = fabs(pull) - quadratic->l1[j];
        const double value = excess > 0 ? copysign(excess, pull) / diagonal : 0;
        move_to(self, j, value);
        found.moves += diagonal * (value - old) * (value - old);
        found.unknowns += diagonal * value * value;
    }
    return found;
}

/* `unknowns` is null to take all that can move. */
static face factor_face(const sf_quadratic *quadratic, const double *unknowns)
{
    face result = {0, sf_alloc(quadratic->count, sizeof(size_t)), NULL, least_damping};
    for (size_t j = 0; j < quadratic->count; j++)
        if (is_movable(quadratic, j) && (!unknowns || unknowns[j] != 0 || quadratic->l1[j] == 0))
            result.members[result.count++] = j;
    const size_t count = result.count;
    result.factor = sf_alloc_aligned(count * count, sizeof(double));
    while (result.damping < 1) {
        for (size_t a = 0; a < count; a++) {
            const size_t j = result.members[a];
            const double *row = quadratic->matrix + j * quadratic->count;
            for (size_t b = 0; b < a; b++) result.factor[a * count + b] = row[result.members[b]];
            result.factor[a * count + a] = diagonal_of(quadratic, j) * (1 + result.damping);
        }
        if (count == 0 || sf_blas_cholesky(count, result.factor)) return result;
        result.damping *= 100;
    }
    free(result.factor);
    result.factor = NULL;
    return result;
}

static void free_face(face *of)
{
    free(of->members);
    free(of->factor);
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

typedef enum { AT_MINIMUM, SIGNS_CHANGED, NOT_FACTORED } face_outcome;

/* Newton's step for the unknowns that are not 0, as long as they keep their signs. */
static face_outcome solve_face(const descent *self)
{
    const sf_quadratic *quadratic = self->quadratic;
    face on = factor_face(quadratic, self->unknowns);
    double *steps = sf_alloc_aligned(on.count, sizeof *steps), safe = 1;
    for (size_t a = 0; a < on.count; a++) {
        const size_t j = on.members[a];
        steps[a] = self->slopes[j] - quadratic->l2[j] * self->unknowns[j] -
                   copysign(quadratic->l1[j], self->unknowns[j]);
    }
    if (on.factor && on.count > 0) {
        sf_blas_cholesky_solve(on.count, on.factor, steps);
        for (size_t a = 0; a < on.count; a++)
            safe = fmin(safe, share_to_zero(self, on.members[a], steps[a]));
        search_along(self, &on, steps, safe);
    }
    const face_outcome outcome = !on.factor ? NOT_FACTORED : safe < 1 ? SIGNS_CHANGED : AT_MINIMUM;
    free(steps);
    free_face(&on);
    return outcome;
}

static bool is_smooth(const sf_quadratic *quadratic)
{
    for (size_t j = 0; j < quadratic->count; j++)
        if (is_movable(quadratic, j) && quadratic->l1[j] > 0) return false;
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

/* Sweeps for about as long as a factor would take. They have settled if their moves shrink so fast
 * that all those to come add up to little. */
static bool sweeps_settle(const descent *self, double accuracy, double *travelled)
{
    double last = 0;
    for (size_t i = 0; i < 4 + self->quadratic->count / 24; i++) {
        const lengths found = sweep(self);
        const double length = sqrt(found.moves);
        *travelled += length;
        if (length <= 4 * DBL_EPSILON * sqrt(found.unknowns)) return true;
        if (length <= 0.8 * last && 5 * length <= accuracy * *travelled) return true;
        last = length;
    }
    return false;
}

bool sf_quadratic_minimise(const sf_quadratic *quadratic, double accuracy, double *unknowns,
                           double *slopes)
{
    const descent self = {quadratic, unknowns, slopes};
    if (is_smooth(quadratic)) return solve_face(&self) == AT_MINIMUM;
    double travelled = 0;
    face_outcome outcome = AT_MINIMUM;
    for (size_t round = 0; round < MOST_ROUNDS && outcome != NOT_FACTORED; round++) {
        /* A sweep could at once free an unknown that has just been stopped. */
        if (outcome == AT_MINIMUM && sweeps_settle(&self, accuracy, &travelled)) return true;
        outcome = solve_face(&self);
        if (outcome == AT_MINIMUM && zeros_hold(&self)) return true;
    }
    return false;
}

double sf_quadratic_form(const sf_quadratic *quadratic, const double *vector, double *product)
{
    const size_t count = quadratic->count;
    memset(product, 0, count * sizeof *product);
    for (size_t j = 0; j < count; j++) {
        const double *restrict row = quadratic->matrix + j * count, factor = vector[j];
        for (size_t i = 0; factor != 0 && i < count; i++) product[i] += factor * row[i];
    }
    double sum = 0;
    for (size_t j = 0; j < count; j++) sum += vector[j] * product[j];
    return sum;
}

/* Along a dependence the damping alone makes the inverse, and its shares there add up to 1. */
double *sf_quadratic_invert(const sf_quadratic *quadratic, bool *dependent, size_t *rank)
{
    const size_t count = quadratic->count;
    double *inverse = sf_alloc(count * count, sizeof *inverse), undetermined = 0;
    face all = factor_face(quadratic, NULL);
    if (!all.factor) all.count = 0;
    if (all.count > 0) sf_blas_cholesky_invert(all.count, all.factor);
    for (size_t a = 0; a < all.count; a++) {
        const size_t j = all.members[a];
        for (size_t b = 0; b <= a; b++)
            inverse[j * count + all.members[b]] = inverse[all.members[b] * count + j] =
                all.factor[a * all.count + b];
        const double share = all.damping * diagonal_of(quadratic, j) * inverse[j * count + j];
        dependent[j] = share > 1e-4;
        undetermined += share;
    }
    *rank = all.count - sf_min((size_t)lround(undetermined), all.count);
    free_face(&all);
    return inverse;
}
