#include "trees/grow/defaults.h"

#include <float.h>
#include <math.h>

#include "core/elementary.h"
#include "core/log.h"

/* A small target lowers the default no further than to one such part of all hessians. So rates with
 * their exposures as weights, which add up to many events, keep XGBoost's. Results depend on this.
 */
enum { HESSIAN_PARTS = 1024 };

static void replace_auto(sf_tree_settings *settings, double l2, double min_child_weight)
{
    if (isnan(settings->l2)) settings->l2 = l2;
    if (isnan(settings->min_child_weight)) settings->min_child_weight = min_child_weight;
}

enum { POSITIVE_WEIGHT, TARGET_SUM, EVENT_SUMS };

static void measure_events(const void *context, const sf_observation_block *block, double *sums)
{
    (void)context;
    for (size_t r = 0; r < block->count; r++) {
        sums[POSITIVE_WEIGHT] += block->targets[r] > 0 ? sf_observation_weight(block, r) : 0;
        sums[TARGET_SUM] += block->targets[r] * sf_observation_weight(block, r);
    }
}

/* The hessians of `poisson` and `tweedie` grow as a power of the mean. Gives that power of the mean
 * positive target, which for whole counts is at least 1. The weights come to so many `rows`. */
static double target_unit(const sf_shards *shards, double rows)
{
    const sf_boosted_model *model = shards->model;
    const double power = model->objective->loss == SF_LOSS_TWEEDIE ? 2 - model->parameter : 1;
    sf_wide sums[EVENT_SUMS];
    sf_observations_sum(&shards->observations[SF_TRAINING], measure_events, NULL, sums, EVENT_SUMS);
    const double event = sf_wide_ratio(sums[TARGET_SUM], sums[POSITIVE_WEIGHT]);
    if (event >= 1) return 1;
    const sf_wide weight = sf_observations_weight(&shards->observations[SF_TRAINING]);
    const double log_mean = model->offset ? sf_logarithm(sf_wide_ratio(sums[TARGET_SUM], weight))
                                          : *model->base_margins;
    const double all = rows * sf_exp(power * log_mean);
    return fmin(fmax(sf_exp(power * sf_logarithm(event)), all / HESSIAN_PARTS), 1);
}

/* Weights whose mean is 1 or more count as repeated rows. */
sf_tree_settings sf_defaults_choose(const sf_shards *shards, const sf_tree_settings *given)
{
    sf_tree_settings suited = *given;
    if (!isnan(given->l2) && !isnan(given->min_child_weight)) return suited;
    const int64_t rows = sf_shards_rows(shards, SF_TRAINING);
    const sf_wide weight = sf_observations_weight(&shards->observations[SF_TRAINING]);
    double unit = fmin(sf_wide_ratio(weight, sf_wide_of_integer(rows)), 1);
    if (shards->model->objective->target == SF_COUNTS)
        unit *= target_unit(shards, sf_wide_value(weight) / unit);
    /* One such row is enough for a leaf, even if its hessian is rounded down to a float. */
    replace_auto(&suited, unit, unit < 1 ? unit * (1 - FLT_EPSILON) : 1);
    return suited;
}

static void log_value(const char *name, double given, double suited, double in_force)
{
    if (in_force != suited)
        sf_log("warning: these trees began with %s = %.6g, and keep it; %.6g would suit the scale "
               "of the weights and the target, and --fresh starts over with that",
               name, in_force, suited);
    else if (isnan(given) && suited != 1)
        sf_log("trees: %s is %.6g, to suit the scale of the weights and the target", name, suited);
}

void sf_defaults_log(const sf_tree_settings *given, const sf_tree_settings *suited,
                     const sf_tree_settings *in_force)
{
    log_value("l2", given->l2, suited->l2, in_force->l2);
    log_value("min_child_weight", given->min_child_weight, suited->min_child_weight,
              in_force->min_child_weight);
}

void sf_defaults_save(const sf_tree_settings *in_force, sf_record *group)
{
    sf_record_put_double(group, "l2", in_force->l2);
    sf_record_put_double(group, "min_child_weight", in_force->min_child_weight);
}

/* In format 1, which does not store it, the default was always 1. */
static double stored_value(const sf_record *group, const char *name, sf_error *error)
{
    const double value = sf_record_find(group, name) ? sf_record_double(group, name, error) : 1;
    if (!(value >= 0 && value < INFINITY)) sf_record_reject(name, error);
    return value;
}

sf_status sf_defaults_restore(sf_tree_settings *settings, const sf_record *group, sf_error *error)
{
    const double l2 = stored_value(group, "l2", error);
    const double min_child_weight = stored_value(group, "min_child_weight", error);
    replace_auto(settings, l2, min_child_weight);
    return error->status;
}
