#include "linear/tile_sums.h"

#include <math.h>

#include "core/memory.h"
#include "model/objective.h"

size_t sf_residual_sum_count(const sf_fit *fit)
{
    return sf_fit_rough_count(fit) * fit->targets * (fit->columns + 2);
}

/* A column with zeros in the rows that are not used. */
static const double *used_column(const sf_fit *fit, const sf_tile *tile, const double *used,
                                 size_t column, double *space)
{
    fit->context->kernels->centre(sf_term_column(fit->terms, tile, column, space), used,
                                  tile->padded, 0, space);
    return space;
}

static void add_pair(sf_sums *sums, size_t index, sf_double_double pair)
{
    sf_sums_add(sums, index, pair.high);
    sf_sums_add(sums, index, pair.low);
}

/* high + low −= the block's part of the prediction. */
static void subtract_keyed(const sf_fit *fit, const sf_design_block *block, const sf_tile *tile,
                           const double *used, const double *coefficients, double *high,
                           double *low)
{
    const sf_kernels *kernels = fit->context->kernels;
    sf_block_space space;
    const sf_block_rows rows = sf_design_rows(block, tile, &space);
    const double if_missing = sf_linear_terms_fill(fit->terms, block, coefficients);
    double products[SF_MAX_TILE_ROWS];
    for (size_t r = 0; r < tile->padded; r++) {
        const size_t cell = (size_t)rows.cells[r];
        const double slope = used[r] == 0          ? 0
                             : cell < block->width ? coefficients[block->first + cell]
                                                   : if_missing;
        products[r] = slope;
        if (!rows.values || used[r] == 0) continue;
        products[r] = slope * rows.values[r];
        low[r] -= fma(slope, rows.values[r], -products[r]);
    }
    kernels->add_multiple(products, -1, tile->padded, high, low);
}

/* Adds Σx·(high + low) to the sum of each of the block's columns. */
static void dot_keyed(const sf_fit *fit, const sf_design_block *block, const sf_tile *tile,
                      const double *used, const double *high, const double *low, sf_sums *sums,
                      size_t first)
{
    sf_block_space space;
    const sf_block_rows rows = sf_design_rows(block, tile, &space);
    double gaps[SF_MAX_TILE_ROWS] = {0};
    bool has_gaps = false;
    for (size_t r = 0; r < tile->rows; r++) {
        if (used[r] == 0) continue;
        const size_t index = first + block->first + (size_t)rows.cells[r];
        if ((size_t)rows.cells[r] == block->width) {
            gaps[r] = 1;
            has_gaps = true;
        } else if (rows.values) {
            sf_sums_add_product(sums, index, rows.values[r], high[r]);
            sf_sums_add(sums, index, rows.values[r] * low[r]);
        } else {
            add_pair(sums, index, (sf_double_double){high[r], low[r]});
        }
    }
    if (!has_gaps) return;
    const sf_double_double gap = fit->context->kernels->long_dot(gaps, high, low, tile->padded);
    for (size_t c = block->first; c < block->first + block->width; c++) {
        sf_sums_add_product(sums, first + c, fit->terms->fills[c], gap.high);
        sf_sums_add(sums, first + c, fit->terms->fills[c] * gap.low);
    }
}

/* Sets high + low, which are zeros, to the residuals of a candidate. */
static void find_residuals(const sf_fit *fit, const sf_tile *tile, const double *used,
                           size_t candidate, double *high, double *low)
{
    const sf_kernels *kernels = fit->context->kernels;
    const sf_design *design = &fit->terms->design;
    const double *coefficients = fit->coefficients + candidate * fit->columns;
    double space[SF_MAX_TILE_ROWS];
    kernels->add_multiple(
        used_column(fit, tile, used, fit->columns + candidate % fit->targets, space), 1,
        tile->padded, high, low);
    kernels->add_multiple(used, -fit->intercepts[candidate], tile->padded, high, low);
    for (const sf_design_block *block = design->blocks;
         block < design->blocks + design->block_count; block++) {
        if (block->is_keyed) subtract_keyed(fit, block, tile, used, coefficients, high, low);
        for (size_t c = block->first; !block->is_keyed && c < block->first + block->width; c++)
            if (coefficients[c] != 0)
                kernels->add_multiple(used_column(fit, tile, used, c, space), -coefficients[c],
                                      tile->padded, high, low);
    }
}

static void fold_candidate(const sf_fit *fit, const sf_rows *rows, const double *used,
                           size_t candidate, sf_sums *sums, size_t first)
{
    const sf_kernels *kernels = fit->context->kernels;
    const sf_tile *tile = rows->tile;
    const sf_design *design = &fit->terms->design;
    double high[SF_MAX_TILE_ROWS] = {0}, low[SF_MAX_TILE_ROWS] = {0}, space[SF_MAX_TILE_ROWS];
    find_residuals(fit, tile, used, candidate, high, low);

    double square = 0;
    for (size_t r = 0; r < tile->padded; r++) {
        const double weight = rows->training[r], residual = high[r] + low[r],
                     product = weight * high[r];
        square += weight * residual * residual;
        low[r] = weight * low[r] + fma(weight, high[r], -product);
        high[r] = product;
    }
    for (const sf_design_block *block = design->blocks;
         block < design->blocks + design->block_count; block++) {
        if (block->is_keyed) dot_keyed(fit, block, tile, used, high, low, sums, first);
        for (size_t c = block->first; !block->is_keyed && c < block->first + block->width; c++)
            add_pair(
                sums, first + c,
                kernels->long_dot(used_column(fit, tile, used, c, space), high, low, tile->padded));
    }
    add_pair(sums, first + fit->columns, kernels->long_dot(used, high, low, tile->padded));
    sf_sums_add(sums, first + fit->columns + 1, square);
}

void sf_fold_residuals(const sf_fit *fit, const sf_rows *rows, const double *roots, sf_sums *sums)
{
    double used[SF_MAX_TILE_ROWS] = {0};
    for (size_t r = 0; r < rows->tile->padded; r++) used[r] = roots[r] != 0;
    for (size_t candidate = 0, first = 0; candidate < fit->ridges * fit->targets; candidate++) {
        if (!fit->rough[candidate / fit->targets]) continue;
        fold_candidate(fit, rows, used, candidate, sums, first);
        first += fit->columns + 2;
    }
}

/* The squared errors of the candidates, then those of the constants, and last the weight. */
size_t sf_score_sum_count(const sf_fit *fit)
{
    return (fit->ridges + 1) * fit->targets + 1;
}

/* Its weighted squares can still be summed. */
static const double largest_residual = 1e130;

static sf_status refuse_residual(const sf_fit *fit, size_t target, sf_row row, double residual,
                                 sf_error *error)
{
    sf_fail(error, SF_INVALID,
            "the linear model's prediction misses this target by %g, which is too much to score; "
            "look for a stray value in that row",
            residual);
    return sf_table_blame(fit->context->table, fit->terms->design.feature_count + target, row,
                          error);
}

sf_status sf_fold_scores(const sf_fit *fit, const sf_rows *rows, const double *roots, sf_sums *sums,
                         sf_error *error)
{
    const sf_tile *tile = rows->tile;
    const size_t candidates = fit->ridges * fit->targets;
    double predictions[SF_MAX_TILE_ROWS], space[SF_MAX_TILE_ROWS];
    for (size_t candidate = 0; candidate < candidates; candidate++) {
        const size_t t = candidate % fit->targets;
        const double *targets = sf_tile_column(tile, fit->terms->design.feature_count + t),
                     *net = sf_term_column(fit->terms, tile, fit->columns + t, space),
                     mean = fit->means[fit->columns + t];
        sf_linear_predict(fit->terms, fit->coefficients + candidate * fit->columns,
                          fit->intercepts[candidate], tile, predictions);
        double square = 0, constant_square = 0, weight = 0;
        for (size_t r = 0; r < tile->rows; r++) {
            if (roots[r] == 0) continue;
            const double residual = targets[r] - predictions[r];
            if (!(fabs(residual) <= largest_residual))
                return refuse_residual(fit, t, sf_tile_row(tile, r), residual, error);
            square += rows->validation[r] * residual * residual;
            constant_square += rows->validation[r] * (net[r] - mean) * (net[r] - mean);
            weight += rows->validation[r];
        }
        sf_sums_add(sums, candidate, square);
        if (candidate < fit->targets) sf_sums_add(sums, candidates + t, constant_square);
        if (candidate == 0) sf_sums_add(sums, candidates + fit->targets, weight);
    }
    return SF_OK;
}

sf_validation_scores sf_take_scores(const sf_fit *fit, const sf_sums *sums)
{
    const size_t candidates = fit->ridges * fit->targets;
    const sf_validation_scores scores = {sf_alloc(candidates, sizeof(double)),
                                         sf_alloc(fit->targets, sizeof(double))};
    const sf_objective *squared = &sf_objectives[SF_LOSS_SQUARED];
    const sf_wide weight = sf_sums_get(sums, candidates + fit->targets);
    for (size_t i = 0; i < candidates; i++)
        scores.candidates[i] = sf_objective_score(squared, sf_sums_get(sums, i), weight);
    for (size_t t = 0; t < fit->targets; t++)
        scores.constants[t] =
            sf_objective_score(squared, sf_sums_get(sums, candidates + t), weight);
    return scores;
}
