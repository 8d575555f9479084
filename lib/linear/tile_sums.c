#include "linear/tile_sums.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "linear/residuals.h"
#include "model/objective.h"

size_t sf_residual_sum_count(const sf_fit *fit)
{
    return sf_fit_rough_count(fit) * fit->targets * (fit->columns + 2);
}

void sf_fit_residuals(const sf_fit *fit, size_t candidate, const sf_tile *tile, const double *used,
                      double *high, double *low)
{
    double *targets = sf_alloc(fit->targets, sizeof *targets);
    targets[candidate % fit->targets] = 1;
    const sf_residual_model model = {targets, fit->coefficients + candidate * fit->columns,
                                     fit->intercepts[candidate]};
    sf_find_residuals(fit->context->kernels, fit->terms, model, tile, used, high, low);
    free(targets);
}

static void fold_candidate(const sf_fit *fit, const sf_rows *rows, const double *used,
                           size_t candidate, sf_sums *sums, size_t first)
{
    const sf_tile *tile = rows->tile;
    double high[SF_MAX_TILE_ROWS], low[SF_MAX_TILE_ROWS];
    sf_fit_residuals(fit, candidate, tile, used, high, low);

    double square = 0;
    for (size_t r = 0; r < tile->padded; r++) {
        const double weight = rows->training[r], residual = high[r] + low[r],
                     product = weight * high[r];
        square += weight * residual * residual;
        low[r] = weight * low[r] + fma(weight, high[r], -product);
        high[r] = product;
    }
    sf_dot_columns(fit->context->kernels, fit->terms, tile, used, high, low, sums, first);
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
                         sf_score_sketch *sketch, sf_error *error)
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
            if (sketch) sf_score_sketch_add(sketch, rows->thread, candidate, fabs(residual));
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

void sf_fold_errors(const sf_fit *fit, const size_t *ridges, const sf_rows *rows,
                    const double *roots, sf_score_sketch *sketch)
{
    const sf_tile *tile = rows->tile;
    double predictions[SF_MAX_TILE_ROWS];
    for (size_t t = 0; t < fit->targets; t++) {
        const size_t candidate = ridges[t] * fit->targets + t;
        const double *targets = sf_tile_column(tile, fit->terms->design.feature_count + t);
        sf_linear_predict(fit->terms, fit->coefficients + candidate * fit->columns,
                          fit->intercepts[candidate], tile, predictions);
        for (size_t r = 0; r < tile->rows; r++)
            if (roots[r] != 0)
                sf_score_sketch_add(sketch, rows->thread, t, fabs(targets[r] - predictions[r]));
    }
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
