#include "model/linear/basis.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "table/table.h"

enum { MOST_FREEDOMS = 100, HIGHEST_DEGREE = 12, CUBIC = 4, MOST_B_SPLINES = MOST_FREEDOMS + 3 };

const sf_basis_type sf_basis_types[SF_BASIS_KINDS] = {
    [SF_SPLINE] = {"spline", "degrees of freedom", MOST_FREEDOMS},
    [SF_POLYNOMIAL] = {"poly", "a degree", HIGHEST_DEGREE},
};

sf_basis sf_basis_create(sf_basis_kind kind, size_t feature, size_t size)
{
    return (sf_basis){.kind = kind,
                      .feature = feature,
                      .size = size,
                      .used = kind == SF_POLYNOMIAL ? size : 0,
                      .knots = sf_alloc(size + 1, sizeof(double)),
                      .centres = sf_alloc(size + 1, sizeof(double)),
                      .norms = sf_alloc(size + 1, sizeof(double))};
}

void sf_basis_free(sf_basis *basis)
{
    free(basis->knots);
    free(basis->centres);
    free(basis->norms);
    free(basis->cubics);
}

/* Each end counts four times. */
static double knot_at(const sf_basis *basis, size_t place)
{
    return basis->knots[sf_min(sf_max(place, CUBIC - 1) - (CUBIC - 1), basis->knot_count - 1)];
}

/* Sets powers[k][j] to the coefficient of uᵏ in B-spline j, where u runs from 0 to 1 over the
 * interval. This is de Boor's recurrence, on polynomials. */
static void expand_b_splines(const sf_basis *basis, size_t interval,
                             double powers[CUBIC][MOST_B_SPLINES])
{
    const double start = basis->knots[interval], width = basis->knots[interval + 1] - start;
    const size_t last = interval + CUBIC - 1;
    memset(powers, 0, CUBIC * sizeof *powers);
    powers[0][last] = 1;
    for (size_t order = 1; order < CUBIC; order++) {
        for (size_t j = last + 1 - order; j <= last; j++) {
            const double left = knot_at(basis, j), span = knot_at(basis, j + order) - left;
            for (size_t k = CUBIC; k-- > 0;) {
                const double rising = (start - left) / span * powers[k][j] +
                                      (k ? width / span * powers[k - 1][j] : 0);
                powers[k][j - 1] += powers[k][j] - rising;
                powers[k][j] = rising;
            }
        }
    }
}

/* Makes `vector` the Householder reflection that takes it to a multiple of its first axis. */
static void make_reflection(double *vector, size_t count)
{
    double square = 0;
    for (size_t i = 0; i < count; i++) square += vector[i] * vector[i];
    const double length = vector[0] < 0 ? -sqrt(square) : sqrt(square);
    for (size_t i = 0; i < count; i++) vector[i] /= length;
    vector[0] += 1;
}

static void reflect(const double *reflection, double *vector, size_t count)
{
    double product = 0;
    for (size_t i = 0; i < count; i++) product += reflection[i] * vector[i];
    for (size_t i = 0; i < count; i++) vector[i] -= product / reflection[0] * reflection[i];
}

/* The first B-spline gives way to the intercept. Two reflections then turn the others so that all
 * but two have no curvature at either end, and those are the basis. */
static void build_cubics(sf_basis *basis)
{
    const size_t count = basis->used + 2, pieces = basis->knot_count + 1;
    double powers[CUBIC][MOST_B_SPLINES], left[MOST_B_SPLINES] = {0}, right[MOST_B_SPLINES] = {0};
    expand_b_splines(basis, 0, powers);
    for (size_t j = 0; j < count; j++) left[j] = powers[2][j + 1];
    expand_b_splines(basis, basis->used - 1, powers);
    for (size_t j = 0; j < count; j++) right[j] = powers[2][j + 1] + 3 * powers[3][j + 1];
    make_reflection(left, count);
    reflect(left, right, count);
    make_reflection(right + 1, count - 1);

    for (size_t interval = 0; interval < basis->used; interval++) {
        expand_b_splines(basis, interval, powers);
        for (size_t k = 0; k < CUBIC; k++) {
            reflect(left, powers[k] + 1, count);
            reflect(right + 1, powers[k] + 2, count - 1);
            for (size_t f = 0; f < basis->used; f++)
                basis->cubics[(f * pieces + interval + 1) * CUBIC + k] = powers[k][f + 3];
        }
    }
}

/* A function has a cubic for each interval, and a straight line before the first and after the
 * last. Each is in the u of its interval, or of the nearest. */
void sf_basis_set_knots(sf_basis *basis, const double *knots, size_t count)
{
    assert(count >= 2 && count <= basis->size + 1);
    memcpy(basis->knots, knots, count * sizeof *knots);
    basis->knot_count = count;
    if (basis->kind != SF_SPLINE) return;
    basis->used = count - 1;
    free(basis->cubics);
    basis->cubics = sf_alloc(basis->used * (count + 1) * CUBIC, sizeof(double));
    build_cubics(basis);
    for (size_t f = 0; f < basis->used; f++) {
        double *before = basis->cubics + f * (count + 1) * CUBIC, *after = before + count * CUBIC;
        const double *last = after - CUBIC;
        memcpy(before, before + CUBIC, 2 * sizeof *before);
        after[0] = last[0] - last[2] - 2 * last[3];
        after[1] = last[1] + 2 * last[2] + 3 * last[3];
    }
}

static void evaluate_spline(const sf_basis *basis, size_t index, const double *x, size_t count,
                            double *values)
{
    const size_t pieces = basis->knot_count + 1;
    double starts[MOST_B_SPLINES], scales[MOST_B_SPLINES];
    for (size_t piece = 0; piece < pieces; piece++) {
        const size_t interval = sf_min(sf_max(piece, 1), basis->used) - 1;
        starts[piece] = basis->knots[interval];
        scales[piece] = 1 / (basis->knots[interval + 1] - starts[piece]);
    }
    double places[SF_MAX_TILE_ROWS];
    memset(places, 0, count * sizeof *places);
    for (size_t k = 0; k < basis->knot_count; k++) {
        const double knot = basis->knots[k];
        for (size_t r = 0; r < count; r++) places[r] += x[r] >= knot ? 1 : 0;
    }
    const double *cubics = basis->cubics + index * pieces * CUBIC;
    for (size_t r = 0; r < count; r++) {
        const ptrdiff_t piece = (ptrdiff_t)places[r];
        const double *cubic = cubics + piece * CUBIC, u = (x[r] - starts[piece]) * scales[piece];
        values[r] = cubic[0] + u * (cubic[1] + u * (cubic[2] + u * cubic[3]));
    }
}

void sf_basis_next_polynomial(const sf_basis *basis, size_t degree, const double *x, size_t count,
                              double *values)
{
    double previous[SF_MAX_TILE_ROWS];
    memset(previous, 0, count * sizeof *previous);
    for (size_t r = 0; r < count; r++) values[r] = 1;
    for (size_t k = 0; k < degree; k++) {
        const double centre = basis->centres[k], norm = basis->norms[k], scale = 1 / norm;
        for (size_t r = 0; r < count; r++) {
            const double q = values[r] * scale;
            values[r] = (x[r] - centre) * q - norm * previous[r];
            previous[r] = q;
        }
    }
}

void sf_basis_evaluate(const sf_basis *basis, size_t index, const double *x, size_t count,
                       double *values)
{
    assert(count <= SF_MAX_TILE_ROWS);
    if (index >= basis->used) {
        memset(values, 0, count * sizeof *values);
    } else if (basis->kind == SF_SPLINE) {
        evaluate_spline(basis, index, x, count, values);
    } else {
        sf_basis_next_polynomial(basis, index + 1, x, count, values);
        const double scale = 1 / basis->norms[index + 1];
        for (size_t r = 0; r < count; r++) values[r] *= scale;
    }
}

char *sf_basis_name(const sf_basis *basis, const char *column)
{
    return sf_format("%s(%s, %zu)", sf_basis_types[basis->kind].name, column, basis->size);
}

void sf_basis_save(const sf_basis *basis, sf_record *group)
{
    sf_record_put_doubles(group, "knots", basis->knots, basis->knot_count);
    if (basis->kind != SF_POLYNOMIAL) return;
    sf_record_put_doubles(group, "centres", basis->centres, basis->size);
    sf_record_put_doubles(group, "norms", basis->norms, basis->size + 1);
}

sf_status sf_basis_restore(sf_basis *basis, const sf_record *group, sf_error *error)
{
    if (basis->kind == SF_POLYNOMIAL) {
        sf_record_read(group, "centres", SF_DOUBLES, basis->centres, basis->size, error);
        sf_record_read(group, "norms", SF_DOUBLES, basis->norms, basis->size + 1, error);
    }
    const sf_record *knots = sf_record_get(group, "knots", SF_DOUBLES, SF_ANY_COUNT, error);
    if (!knots || knots->count == 0) return error->status;
    bool sound = knots->count >= 2 && knots->count <= basis->size + 1;
    for (size_t k = 0; sound && k < knots->count; k++)
        sound =
            isfinite(knots->doubles[k]) && (k == 0 || knots->doubles[k - 1] < knots->doubles[k]);
    if (!sound) return sf_record_reject("knots", error);
    sf_basis_set_knots(basis, knots->doubles, knots->count);
    return error->status;
}
