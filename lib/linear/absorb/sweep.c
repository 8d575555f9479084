#include "linear/absorb/sweep.h"

#include <stdlib.h>

#include "core/fixed_point.h"
#include "core/memory.h"

/* A column has converged once its residual's square is this share of its own. What is then left of
 * the effects in it is at most that over the system's least eigenvalue, and a coefficient's error
 * is of the same order. A chain of a million levels has an eigenvalue of about 1e-12. */
static const double tolerance = 1e-22, rough_tolerance = 1e-12;

/* A column whose square has shrunk to this share gets another round, against what is left of it. */
static const double shrunken = 1e-4;

enum { MOST_ROUNDS = 4, MOST_STEPS = 30000, STEPS_AT_ONCE = 8 };

sf_sweep sf_sweep_create(const sf_effect_rows *rows, const double *weights, const double *floors)
{
    const size_t width = rows->width, cells = rows->sets.shared * width;
    sf_sweep sweep = {.floors = floors,
                      .data = sf_record_create(),
                      .scales = sf_alloc(rows->sets.shared, sizeof(double)),
                      .trial = sf_alloc_dense(cells, sizeof(double)),
                      .sums =
                          sf_summary_create((sf_summary_shape){.counts = cells, .is_dense = true},
                                            rows->context->team->threads)};
    sweep.effects = sf_record_doubles(sweep.data, "effects", cells);
    sweep.residuals = sf_record_doubles(sweep.data, "residuals", cells);
    sweep.directions = sf_record_doubles(sweep.data, "directions", cells);
    sweep.residual_squares = sf_record_doubles(sweep.data, "residual_squares", width);
    sweep.squares = sf_record_doubles(sweep.data, "squares", width);
    sweep.counters = (struct sf_sweep_counters *)sf_record_doubles(
        sweep.data, "counters", sizeof *sweep.counters / sizeof(double));
    sweep.within = (sf_within){rows, weights, sweep.effects, rows->values,
                               sf_alloc_dense(rows->run_count * width, sizeof(double))};
    return sweep;
}

void sf_sweep_free(sf_sweep *sweep)
{
    sf_summary_free(&sweep->sums);
    sf_record_destroy(sweep->data);
    free(sweep->within.means);
    free(sweep->products);
    free(sweep->scales);
    free(sweep->trial);
}

/* A checkpoint copies the first three arrays. */
double sf_sweep_bytes(size_t shared, size_t runs, size_t width, size_t threads)
{
    return (double)(((8 + threads) * shared + runs) * width * sizeof(double));
}

/* The weights of the levels, in integers whose unit follows from each one's greatest. */
typedef struct {
    const sf_sweep *sweep;
    sf_summary summary;
    bool knows_units; /* which the scales then hold */
} weighing;

/* An sf_chunk_visit. */
static void weigh_chunk(void *context, const sf_chunk *chunk)
{
    const weighing *self = context;
    const sf_within *within = &self->sweep->within;
    const sf_tally *lane = &self->summary.lanes[chunk->thread];
    const size_t others = within->rows->others;
    for (size_t r = chunk->first_row; r < chunk->end_row; r++) {
        for (size_t s = 0; s < others; s++) {
            const size_t level = within->rows->levels[r * others + s];
            if (self->knows_units)
                lane->counts[level] += (int64_t)(within->weights[r] * self->sweep->scales[level]);
            else if (sf_bits_of(within->weights[r]) > lane->maxima[level])
                lane->maxima[level] = sf_bits_of(within->weights[r]);
        }
    }
}

void sf_sweep_weigh(sf_sweep *sweep, const int64_t *level_rows)
{
    const sf_effect_rows *rows = sweep->within.rows;
    const sf_team *team = rows->context->team;
    const size_t shared = rows->sets.shared;
    if (shared == 0) return;
    const sf_summary_shape shape = {.counts = shared, .maxima = shared};
    weighing self = {sweep, sf_summary_create(shape, team->threads), false};
    const sf_tally *total = &self.summary.total;
    sf_effect_rows_visit(rows, weigh_chunk, &self);
    sf_summary_merge(&self.summary, team);
    for (size_t level = 0; level < shared; level++)
        sweep->scales[level] = sf_fixed_point_scale(
            sf_wide_of(sf_double_of(total->maxima[level]) * (double)level_rows[level]));
    self.knows_units = true;
    sf_effect_rows_visit(rows, weigh_chunk, &self);
    sf_summary_merge(&self.summary, team);
    for (size_t level = 0; level < shared; level++)
        sweep->scales[level] = total->counts[level] > 0
                                   ? sqrt(sweep->scales[level] / (double)total->counts[level])
                                   : 0;
    sf_summary_free(&self.summary);
}

typedef struct {
    const sf_sweep *sweep;
    const double *factors; /* [width] from each column's values to integers */
} scattering;

/* An sf_span_visit. */
static void scatter_span(void *context, const sf_span *span)
{
    const scattering *self = context;
    const sf_sweep *sweep = self->sweep;
    const sf_effect_rows *rows = sweep->within.rows;
    const size_t width = rows->width, others = rows->others;
    const double *restrict factors = self->factors;
    int64_t *lane = sweep->sums.lanes[span->thread].counts;
    for (size_t i = 0, count = span->count; i < count; i++) {
        const size_t r = span->first + i;
        const double *restrict values = span->values + i * width;
        for (size_t s = 0; s < others; s++) {
            const size_t level = rows->levels[r * others + s];
            const double weight = sweep->within.weights[r] * sweep->scales[level];
            int64_t *restrict sums = lane + level * width;
            for (size_t c = 0; c < width; c++)
                sums[c] += (int64_t)(weight * values[c] * factors[c]);
        }
    }
}

/* Sets `out`, [shared][width], to each level's Σ weight·value, times its scale. By the
 * Cauchy–Schwarz inequality that is at most the column's weighted length. `squares`, [width],
 * bounds the squares of those, and has 0 for a column that is not wanted. */
static void sum_by_level(sf_sweep *sweep, const sf_within *within, const double *squares,
                         double *out)
{
    const size_t width = within->rows->width;
    double *factors = sf_alloc(2 * width, sizeof *factors), *units = factors + width;
    for (size_t c = 0; c < width; c++) {
        if (!(squares[c] > 0)) continue;
        factors[c] = sf_fixed_point_scale(sf_wide_of(sqrt(squares[c])));
        units[c] = 1 / factors[c];
    }
    sf_summary_reset(&sweep->sums);
    sf_within_visit(within, scatter_span, &(scattering){sweep, factors});
    sf_summary_merge(&sweep->sums, within->rows->context->team);
    const int64_t *sums = sweep->sums.total.counts;
    for (size_t i = 0; i < sweep->sums.shape.counts; i += width)
        for (size_t c = 0; c < width; c++) out[i + c] = (double)sums[i + c] * units[c];
    free(factors);
}

/* Sets `dots`, [width], from two arrays that are [shared][width]. */
static void dot(const sf_sweep *sweep, const double *a, const double *b, double *restrict dots)
{
    const size_t width = sweep->within.rows->width;
    memset(dots, 0, width * sizeof *dots);
    for (size_t i = 0; i < sweep->sums.shape.counts; i += width)
        for (size_t c = 0; c < width; c++) dots[c] += a[i + c] * b[i + c];
}

static bool has_converged(const sf_sweep *sweep)
{
    for (size_t c = 0; c < sweep->within.rows->width; c++)
        if (sweep->residual_squares[c] != 0) return false;
    return true;
}

/* Turns the directions towards the residuals, by the Fletcher–Reeves rule. */
static void turn(sf_sweep *sweep)
{
    const size_t width = sweep->within.rows->width;
    double *squares = sf_alloc(3 * width, sizeof *squares);
    double *keeps = squares + width, *takes = keeps + width;
    const double share = sweep->counters->is_rough != 0 ? rough_tolerance : tolerance;
    dot(sweep, sweep->residuals, sweep->residuals, squares);
    for (size_t c = 0; c < width; c++) {
        takes[c] = squares[c] <= share * sweep->squares[c] ? 0 : 1;
        if (takes[c] != 0 && sweep->residual_squares[c] > 0)
            keeps[c] = squares[c] / sweep->residual_squares[c];
        sweep->residual_squares[c] = takes[c] * squares[c];
    }
    for (size_t i = 0; i < sweep->sums.shape.counts; i += width)
        for (size_t c = 0; c < width; c++)
            sweep->directions[i + c] =
                takes[c] * sweep->residuals[i + c] + keeps[c] * sweep->directions[i + c];
    free(squares);
}

/* Measures the columns, and starts a round for those that need one. If none does, it is done. */
static void start_round(sf_sweep *sweep)
{
    const size_t width = sweep->within.rows->width;
    const double round = sweep->counters->round++;
    double *products = sf_within_products(&sweep->within, false);
    double *wanted = sf_alloc(width, sizeof *wanted);
    bool wants_any = false;
    for (size_t c = 0; sweep->within.rows->others > 0 && round < MOST_ROUNDS && c < width; c++) {
        const double square = products[c * width + c];
        if (square > sweep->floors[c] && square < shrunken * sweep->squares[c]) wanted[c] = square;
        wants_any |= wanted[c] > 0;
        sweep->squares[c] = square;
    }
    if (wants_any) {
        sum_by_level(sweep, &sweep->within, wanted, sweep->residuals);
        turn(sweep);
    }
    free(wanted);
    if (has_converged(sweep))
        sweep->products = products;
    else
        free(products);
}

void sf_sweep_begin(sf_sweep *sweep, bool is_rough)
{
    const size_t width = sweep->within.rows->width;
    free(sweep->products);
    sweep->products = NULL;
    *sweep->counters =
        (struct sf_sweep_counters){.steps = sweep->counters->steps, .is_rough = is_rough};
    for (size_t c = 0; c < width; c++) sweep->squares[c] = INFINITY;
    for (size_t i = width; i <= sweep->sums.shape.counts; i += width) sweep->effects[i - 1] = 0;
}

/* Sets the trial to the system's matrix times the directions. */
static void multiply(sf_sweep *sweep, double *squares)
{
    const sf_effect_rows *rows = sweep->within.rows;
    const size_t width = rows->width;
    for (size_t level = 0; level < rows->sets.shared; level++)
        for (size_t i = level * width; i < (level + 1) * width; i++)
            sweep->trial[i] = -sweep->scales[level] * sweep->directions[i];
    dot(sweep, sweep->directions, sweep->directions, squares);
    for (size_t c = 0; c < width; c++) squares[c] *= (double)rows->others;
    const sf_within moves = {rows, sweep->within.weights, sweep->trial, NULL, NULL};
    sum_by_level(sweep, &moves, squares, sweep->trial);
}

/* Returns false if rounding has left some direction without curvature. */
static bool take_step(sf_sweep *sweep)
{
    const sf_effect_rows *rows = sweep->within.rows;
    const size_t width = rows->width;
    double *lengths = sf_alloc(width, sizeof *lengths);
    multiply(sweep, lengths);
    dot(sweep, sweep->directions, sweep->trial, lengths);
    bool is_sound = true;
    for (size_t c = 0; c < width; c++) {
        const bool is_active = sweep->residual_squares[c] != 0;
        is_sound &= !is_active || lengths[c] > 0;
        lengths[c] = is_active ? sweep->residual_squares[c] / lengths[c] : 0;
    }
    for (size_t level = 0, i = 0; level < rows->sets.shared; level++) {
        for (size_t c = 0; c < width; c++, i++) {
            sweep->effects[i] += lengths[c] * sweep->directions[i] * sweep->scales[level];
            sweep->residuals[i] -= lengths[c] * sweep->trial[i];
        }
    }
    free(lengths);
    turn(sweep);
    sweep->counters->steps++;
    return is_sound;
}

sf_status sf_sweep_advance(sf_sweep *sweep, sf_error *error)
{
    for (size_t i = 0; i < STEPS_AT_ONCE && !sweep->products; i++) {
        if (has_converged(sweep))
            start_round(sweep);
        else if (!take_step(sweep) || !(++sweep->counters->since_begin < MOST_STEPS))
            return sf_fail(error, SF_INVALID,
                           "the fixed effects have not converged after %.0f steps, as too few rows "
                           "link their levels; absorb fewer columns or coarser ones, or fit the "
                           "well-linked rows alone",
                           sweep->counters->since_begin);
    }
    return SF_OK;
}
