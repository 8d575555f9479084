#include "model/objective.h"

#include <string.h>

#include "kernels/losses.h"

static void to_probability(double *row, size_t outputs, double parameter)
{
    (void)parameter;
    for (size_t k = 0; k < outputs; k++) row[k] = sf_sigmoid(row[k]);
}

static void to_probabilities(double *row, size_t outputs, double parameter)
{
    (void)parameter;
    double highest = -INFINITY, total = 0;
    for (size_t k = 0; k < outputs; k++) highest = sf_at_least(row[k], highest);
    for (size_t k = 0; k < outputs; k++) row[k] = sf_exp(row[k] - highest);
    for (size_t k = 0; k < outputs; k++) total += row[k];
    for (size_t k = 0; k < outputs; k++) row[k] /= total;
}

static void to_mean(double *row, size_t outputs, double parameter)
{
    (void)parameter;
    for (size_t k = 0; k < outputs; k++) row[k] = sf_exp(sf_log_mean(row[k]));
}

static void to_normal(double *row, size_t outputs, double parameter)
{
    (void)outputs;
    row[1] = sf_exp(sf_log_deviation(row[1], parameter));
}

/* A Newton step on a logarithm can overshoot without limit, hence the longest steps. That of
 * `poisson` is XGBoost's. */
const sf_objective sf_objectives[SF_LOSS_COUNT] = {
    {"squared", "rmse", SF_LOSS_SQUARED, SF_ANY_NUMBERS, SF_START_MEAN, SF_UNIT_HESSIAN, {0}, NULL},
    {"absolute", "mae", SF_LOSS_ABSOLUTE, SF_ANY_NUMBERS, SF_START_QUANTILE, SF_BOUNDED, {0}, NULL},
    {"huber", "huber", SF_LOSS_HUBER, SF_ANY_NUMBERS, SF_START_HUBER, SF_UNIT_HESSIAN, {0}, NULL},
    {"quantile",
     "pinball",
     SF_LOSS_QUANTILE,
     SF_ANY_NUMBERS,
     SF_START_QUANTILE,
     SF_UNIT_HESSIAN,
     {0},
     NULL},
    {"logistic",
     "logloss",
     SF_LOSS_LOGISTIC,
     SF_TWO_CLASSES,
     SF_START_LOG_ODDS,
     SF_BOUNDED,
     {0},
     to_probability},
    {"softmax",
     "logloss",
     SF_LOSS_SOFTMAX,
     SF_CLASSES,
     SF_START_LOG_SHARES,
     SF_BOUNDED,
     {0},
     to_probabilities},
    {"poisson",
     "deviance",
     SF_LOSS_POISSON,
     SF_COUNTS,
     SF_START_LOG_MEAN,
     SF_ANY_GRADIENTS,
     {0.7},
     to_mean},
    {"gamma",
     "deviance",
     SF_LOSS_GAMMA,
     SF_POSITIVE_NUMBERS,
     SF_START_LOG_MEAN,
     SF_ANY_GRADIENTS,
     {0},
     to_mean},
    {"tweedie",
     "deviance",
     SF_LOSS_TWEEDIE,
     SF_COUNTS,
     SF_START_LOG_MEAN,
     SF_ANY_GRADIENTS,
     {4},
     to_mean},
    {"gaussian",
     "nll",
     SF_LOSS_GAUSSIAN,
     SF_VARIED_NUMBERS,
     SF_START_NORMAL,
     SF_ANY_GRADIENTS,
     {0, 2},
     to_normal},
};

const char *sf_objective_name(size_t index)
{
    return index < SF_LOSS_COUNT ? sf_objectives[index].name : NULL;
}

const sf_objective *sf_objective_find(const char *name)
{
    for (size_t i = 0; i < SF_LOSS_COUNT; i++)
        if (strcmp(sf_objectives[i].name, name) == 0) return &sf_objectives[i];
    return NULL;
}

size_t sf_objective_outputs(const sf_objective *objective, size_t class_count)
{
    return objective->target == SF_CLASSES       ? class_count
           : objective->start == SF_START_NORMAL ? 2
                                                 : 1;
}

double sf_objective_score(const sf_objective *objective, sf_wide loss, sf_wide weight)
{
    return objective->loss == SF_LOSS_SQUARED ? sf_wide_root_ratio(loss, weight)
                                              : sf_wide_ratio(loss, weight);
}
