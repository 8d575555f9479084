#include "trees/bins/backfit.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "core/fixed_point.h"
#include "core/memory.h"
#include "core/order.h"
#include "kernels/losses.h"
#include "stage/summary.h"

/* A factor is significant if its levels vary by so many standard errors more than chance would
 * make them, or if one level with enough rows is that far out. Results depend on these. */
enum { SWEEPS = 2, SIGNIFICANT_ERRORS = 3, OUTLYING_ERRORS = 7, FEWEST_OUTLYING_ROWS = 30 };

/* Each level's sums, over weights w and residuals z that are scaled to at most 1. */
enum { W, WW, WZ, WZZ, SUM_COUNT };

sf_level_factor sf_level_factor_create(size_t column, size_t digits, size_t count)
{
    return (sf_level_factor){.column = column,
                             .digits = digits,
                             .count = count,
                             .effects = sf_alloc(count, sizeof(double)),
                             .errors = sf_alloc(count, sizeof(double)),
                             .weights = sf_alloc(count, sizeof(double))};
}

void sf_level_factor_free(sf_level_factor *factor)
{
    free(factor->effects);
    free(factor->errors);
    free(factor->weights);
}

static sf_summary_shape shape_of(size_t levels)
{
    return (sf_summary_shape){.counts = SUM_COUNT * levels};
}

double sf_backfit_bytes(size_t most_levels, size_t threads)
{
    return sf_summary_bytes(shape_of(most_levels), threads);
}

/* Collective. Never 0. */
static double largest_of(const sf_backfit_rows *rows, const double *values)
{
    const size_t count = rows->starts[rows->shards->count];
    double largest = 0x1p-800;
#pragma omp parallel for simd num_threads(rows->team->threads) reduction(max : largest)
    for (size_t i = 0; i < count; i++) largest = sf_at_least(fabs(values[i]), largest);
    uint64_t bits = sf_bits_of(largest);
    sf_team_max(rows->team, &bits, 1);
    return sf_double_of(bits);
}

static void add_effects(const sf_backfit_rows *rows, const sf_level_factor *factor, double sign)
{
    if (!factor->is_significant) return;
#pragma omp parallel for num_threads(rows->team->threads)
    for (size_t s = 0; s < rows->shards->count; s++) {
        const sf_shard *shard = &rows->shards->items[s];
        double *residuals = rows->residuals + rows->starts[s];
        for (size_t r = 0; r < shard->count; r++)
            residuals[r] += sign * factor->effects[sf_level_factor_at(factor, shard, r)];
    }
}

void sf_backfit_undo(const sf_backfit_rows *rows, const sf_level_factor *factor)
{
    add_effects(rows, factor, 1);
}

/* What weights and residuals are multiplied by, and then the terms of the sums. */
typedef struct {
    double weight, residual, fixed;
} scales;

/* Collective. */
static scales scales_of(const sf_backfit_rows *rows)
{
    scales scale = {.fixed = sf_fixed_point_scale(sf_wide_of_integer(rows->total))};
    scale.weight = 1 / largest_of(rows, rows->weights);
    scale.residual = 1 / largest_of(rows, rows->residuals);
    return scale;
}

/* Collective. */
static sf_summary sum_levels(const sf_backfit_rows *rows, const sf_level_factor *factor,
                             scales scale, uint8_t left_out)
{
    sf_summary summary = sf_summary_create(shape_of(factor->count), rows->team->threads);
#pragma omp parallel for num_threads(rows->team->threads)
    for (size_t s = 0; s < rows->shards->count; s++) {
        const sf_shard shard = rows->shards->items[s];
        const sf_level_factor own = *factor; /* which the sums cannot alias */
        int64_t *lane = summary.lanes[omp_get_thread_num()].counts;
        for (size_t r = 0, i = rows->starts[s]; r < shard.count; r++, i++) {
            const double w = rows->weights[i] * scale.weight,
                         z = rows->residuals[i] * scale.residual,
                         fixed = w * scale.fixed * (rows->parts[i] != left_out);
            int64_t *sums = lane + SUM_COUNT * sf_level_factor_at(&own, &shard, r);
            sums[W] += (int64_t)fixed;
            sums[WW] += (int64_t)(fixed * w);
            sums[WZ] += (int64_t)(fixed * z);
            sums[WZZ] += (int64_t)(fixed * z * z);
        }
    }
    sf_summary_merge(&summary, rows->team);
    return summary;
}

typedef struct {
    double weight, mean, variance;
    double share; /* the variance of its mean over that of a row: 1 / rows, if weights are equal */
} level;

static level level_of(const int64_t *sums, double fixed)
{
    if (sums[W] == 0) return (level){0};
    const double weight = (double)sums[W], mean = (double)sums[WZ] / weight;
    return (level){weight, mean, fmax((double)sums[WZZ] / weight - mean * mean, 0),
                   fmin((double)sums[WW] / weight * (fixed / weight), 1)};
}

typedef struct {
    double mean, between, within; /* the last two are variances */
    bool is_significant, has_outlier;
} analysis;

static level all_levels(const int64_t *sums, size_t count, double fixed)
{
    int64_t totals[SUM_COUNT] = {0};
    for (size_t i = 0; i < SUM_COUNT * count; i++) totals[i % SUM_COUNT] += sums[i];
    return level_of(totals, fixed);
}

static analysis analyse_variance(const int64_t *sums, size_t count, double fixed)
{
    const level all = all_levels(sums, count, fixed);
    if (all.weight == 0) return (analysis){0};
    const double variance = all.variance;

    /* The squares between the levels; what they would be by chance, over the variance; and half
     * the variance of that. */
    double squares = 0, expected = 0, spread = 0;
    bool has_outlier = false;
    for (size_t i = 0; i < count; i++) {
        const level own = level_of(sums + SUM_COUNT * i, fixed);
        const double square = (own.mean - all.mean) * (own.mean - all.mean),
                     chance = own.weight * own.share;
        squares += own.weight * square;
        expected += chance;
        spread += chance * chance * (1 - own.share);
        has_outlier |=
            own.share > 0 && own.share * FEWEST_OUTLYING_ROWS <= 1 &&
            square > OUTLYING_ERRORS * OUTLYING_ERRORS * fmax(variance, own.variance) * own.share;
    }
    const double excess = squares - variance * expected, error = variance * sqrt(2 * spread);
    if (!(error > 0 && all.weight > expected)) return (analysis){0};
    const double between = fmax(excess, error) / (all.weight - expected);
    return (analysis){all.mean, between, fmax(variance - between, 0),
                      has_outlier || excess > SIGNIFICANT_ERRORS * error, has_outlier};
}

/* Collective. The residuals hold no effects of this factor. */
static void fit_factor(const sf_backfit_rows *rows, sf_level_factor *factor, uint8_t left_out)
{
    const scales scale = scales_of(rows);
    sf_summary summary = sum_levels(rows, factor, scale, left_out);
    const int64_t *sums = summary.total.counts;
    const analysis found = analyse_variance(sums, factor->count, scale.fixed);
    if (left_out == SF_NO_PART) factor->is_significant = found.is_significant;
    factor->has_outlier = found.has_outlier;
    const bool has_effects = factor->is_significant && found.between > 0;
    for (size_t i = 0; i < factor->count; i++) {
        const level own = level_of(sums + SUM_COUNT * i, scale.fixed);
        factor->weights[i] = own.weight / scale.fixed;
        factor->effects[i] = 0;
        if (!has_effects || own.weight == 0) continue;
        const double trust = found.between / (found.between + found.within * own.share);
        factor->effects[i] = trust * (own.mean - found.mean) / scale.residual;
        factor->errors[i] = sqrt(found.between * (1 - trust)) / scale.residual;
    }
    sf_summary_free(&summary);
}

/* Collective. `order` is [count], or null for that of the factors. */
static void sweep_factors(const sf_backfit_rows *rows, sf_level_factor *factors, size_t count,
                          const size_t *order, uint8_t left_out)
{
    for (size_t sweep = 0; sweep < (count > 1 ? SWEEPS : 1); sweep++)
        for (size_t i = 0; i < count; i++) {
            sf_level_factor *factor = &factors[order ? order[i] : i];
            if (left_out != SF_NO_PART && !factor->is_significant) continue;
            if (sweep > 0) add_effects(rows, factor, 1);
            fit_factor(rows, factor, left_out);
            add_effects(rows, factor, -1);
        }
}

void sf_backfit(const sf_backfit_rows *rows, sf_level_factor *factors, size_t count,
                uint8_t left_out)
{
    sweep_factors(rows, factors, count, NULL, left_out);
}

void sf_backfit_strongest_first(const sf_backfit_rows *rows, sf_level_factor *factors, size_t count)
{
    double *variances = sf_alloc(count, sizeof *variances);
    for (size_t i = 0; count > 1 && i < count; i++) {
        fit_factor(rows, &factors[i], SF_NO_PART);
        variances[i] = sf_level_factor_variance(&factors[i]);
    }
    size_t *order = sf_order_by_magnitude(variances, count);
    sweep_factors(rows, factors, count, order, SF_NO_PART);
    free(order);
    free(variances);
}

/* Collective. All rows as one level, in the units of `scale`. */
static level sum_rows(const sf_backfit_rows *rows, scales scale, uint8_t left_out)
{
    const sf_level_factor any = {.digits = 1, .count = SF_MAX_BINS};
    sf_summary summary = sum_levels(rows, &any, scale, left_out);
    const level all = all_levels(summary.total.counts, any.count, scale.fixed);
    sf_summary_free(&summary);
    return all;
}

void sf_backfit_take_distances(const sf_backfit_rows *rows, uint8_t left_out)
{
    const scales scale = scales_of(rows);
    const double mean = sum_rows(rows, scale, left_out).mean / scale.residual;
#pragma omp parallel for num_threads(rows->team->threads)
    for (size_t i = 0; i < rows->starts[rows->shards->count]; i++)
        rows->residuals[i] = fabs(rows->residuals[i] - mean);
}

double sf_backfit_variance_error(const sf_backfit_rows *rows)
{
    sf_backfit_take_distances(rows, SF_NO_PART);
#pragma omp parallel for num_threads(rows->team->threads)
    for (size_t i = 0; i < rows->starts[rows->shards->count]; i++)
        rows->residuals[i] *= rows->residuals[i];
    const scales scale = scales_of(rows);
    const level squares = sum_rows(rows, scale, SF_NO_PART);
    return fmin(sqrt(squares.variance * squares.share), squares.mean / 10) / scale.residual;
}

double sf_level_factor_variance(const sf_level_factor *factor)
{
    double squares = 0, weight = 0;
    for (size_t i = 0; i < factor->count; i++) {
        squares += factor->weights[i] * factor->effects[i] * factor->effects[i];
        weight += factor->weights[i];
    }
    return squares / weight;
}
