#include "trees/grow/base_margins.h"

#include <assert.h>
#include <stdlib.h>

#include "core/memory.h"
#include "kernels/losses.h"
#include "trees/grow/refit.h"

/* Until the base margins are fitted, a row's first margin is its offset, or 0. */

/* The first two powers of each target's distance from `centre` plus the offset. It counts at most
 * as `reach`. */
typedef struct {
    double centre, reach;
} distance;

static void measure_distance(const void *context, const sf_observation_block *block, double *sums)
{
    const distance *from = context;
    for (size_t r = 0; r < block->count; r++) {
        const double gap = sf_clamp(block->targets[r] - block->margins[r] - from->centre,
                                    -from->reach, from->reach);
        sums[0] += sf_observation_weight(block, r) * gap;
        sums[1] += sf_observation_weight(block, r) * gap * gap;
    }
}

static double mean_power(const sf_shards *shards, sf_wide weight, distance from, size_t power)
{
    sf_wide sums[2];
    sf_observations_sum(&shards->observations[SF_TRAINING], measure_distance, &from, sums, 2);
    return sf_wide_ratio(sums[power - 1], weight);
}

/* The second pass makes it exact for a constant target. */
static double mean_of(const sf_shards *shards, sf_wide weight)
{
    const double rough = mean_power(shards, weight, (distance){0, INFINITY}, 1);
    return rough + mean_power(shards, weight, (distance){rough, INFINITY}, 1);
}

/* The two sides of the equation for the best factor, where the variance is a `power` of the mean.
 */
static void measure_exposure(const void *power, const sf_observation_block *block, double *sums)
{
    for (size_t r = 0; r < block->count; r++) {
        const double offset = sf_log_mean(block->margins[r]);
        const double weight =
            sf_observation_weight(block, r) * sf_exp((1 - *(const double *)power) * offset);
        sums[0] += weight * block->targets[r];
        sums[1] += weight * sf_exp(offset);
    }
}

/* A fold's rows may lack a class, or have no event. It then counts as half a row. */
static double log_of_mean(const sf_shards *shards, double mean)
{
    return sf_log_target(mean > 0 ? mean : 0.5 / (double)sf_shards_rows(shards, SF_TRAINING));
}

static double log_mean_of(const sf_shards *shards, sf_wide weight)
{
    const sf_boosted_model *model = shards->model;
    if (!model->offset) return log_of_mean(shards, mean_of(shards, weight));
    const sf_loss loss = model->objective->loss;
    const double power = loss == SF_LOSS_POISSON ? 1 : loss == SF_LOSS_GAMMA ? 2 : model->parameter;
    sf_wide sums[2];
    sf_observations_sum(&shards->observations[SF_TRAINING], measure_exposure, &power, sums, 2);
    return log_of_mean(shards, sf_wide_ratio(sums[0], sums[1]));
}

static void measure_logistic(const void *base, const sf_observation_block *block, double *sums)
{
    for (size_t r = 0; r < block->count; r++) {
        const sf_row_loss row =
            sf_logistic_loss(*(const double *)base + block->margins[r], block->targets[r], 0);
        sums[0] += sf_observation_weight(block, r) * row.g;
        sums[1] += sf_observation_weight(block, r) * row.h;
    }
}

/* Newton's method from `base`. Its longest step doubles until it passes the root, and then halves.
 */
static double log_odds_beside_offsets(const sf_shards *shards, double base)
{
    enum { MOST_STEPS = 100 };
    double longest = 1, step = 0;
    bool has_passed = false;
    for (int i = 0; i < MOST_STEPS && (i == 0 || fabs(step) > 1e-10); i++) {
        sf_wide sums[2];
        sf_observations_sum(&shards->observations[SF_TRAINING], measure_logistic, &base, sums, 2);
        const double wanted = -sf_wide_ratio(sums[0], sums[1]);
        has_passed = has_passed || wanted * step < 0;
        longest *= has_passed ? 0.5 : 2;
        step = sf_clamp(wanted, -longest, longest);
        base += step;
    }
    return base;
}

static void find_log_shares(const sf_shards *shards, sf_wide weight, size_t classes, double *logs)
{
    sf_wide *sums = sf_alloc(classes, sizeof *sums);
    sf_observations_weigh_classes(&shards->observations[SF_TRAINING], classes, sums);
    for (size_t k = 0; k < classes; k++)
        logs[k] = log_of_mean(shards, sf_wide_ratio(sums[k], weight));
    free(sums);
}

static double refit_root(const sf_shards *shards, sf_wide weight, size_t output)
{
    sf_tree root = {0};
    sf_tree_add_leaf(&root, 0, 0);
    sf_tree_finish(&root);
    sf_refit_leaves(shards, weight, output, (sf_row_sample){.share = 1}, &root);
    const double value = *root.values;
    sf_tree_free(&root);
    return value;
}

/* Huber's estimate is within delta of the median, from which `near` is one step. If delta dwarfs
 * the target's spread, hardly a row is cut off, and it is within a few times that spread. */
static double huber_estimate(const sf_shards *shards, sf_wide weight, double near, double delta)
{
    enum { HALVINGS = 48, MOST_SPREADS = 256 };
    const double spread = sqrt(mean_power(shards, weight, (distance){near, delta}, 2));
    double step = fmin(delta, MOST_SPREADS * spread);
    for (int i = 0; i < HALVINGS && near + step != near; i++, step /= 2) {
        const double pull = mean_power(shards, weight, (distance){near, delta}, 1);
        if (fabs(pull) <= 1e-12 * sqrt(mean_power(shards, weight, (distance){near, delta}, 2)))
            break;
        near += copysign(step, pull);
    }
    return near;
}

void sf_base_margins_fit(const sf_shards *shards, sf_boosted_model *model)
{
    assert(model->forest.count == 0);
    const sf_wide weight = sf_observations_weight(&shards->observations[SF_TRAINING]);
    double *base = model->base_margins, logs[2];
    switch (model->objective->start) {
    case SF_START_MEAN: *base = mean_of(shards, weight); break;
    case SF_START_LOG_MEAN: *base = log_mean_of(shards, weight); break;
    case SF_START_LOG_ODDS:
        find_log_shares(shards, weight, 2, logs);
        *base = logs[1] - logs[0];
        if (model->offset) *base = log_odds_beside_offsets(shards, *base);
        break;
    case SF_START_LOG_SHARES: find_log_shares(shards, weight, model->outputs, base); break;
    case SF_START_NORMAL:
        base[0] = mean_of(shards, weight);
        base[1] = model->parameter =
            sf_log_target(mean_power(shards, weight, (distance){base[0], INFINITY}, 2)) / 2;
        break;
    case SF_START_QUANTILE:
        for (size_t k = 0; k < model->outputs; k++) base[k] = refit_root(shards, weight, k);
        break;
    case SF_START_HUBER:
        *base = huber_estimate(shards, weight, refit_root(shards, weight, 0), model->parameter);
    }
    sf_shards_replay(shards, 0);
}
