#include "trees/objective.h"

#include <string.h>

#include "core/elementary.h"
#include "core/memory.h"

static double mean(sf_wide weight, sf_wide target)
{
    return sf_wide_ratio(target, weight);
}

/* Weights may be so uneven that one class is lost in the rounding of the other's. */
static double log_odds(sf_wide weight, sf_wide target)
{
    const double odds = sf_wide_ratio(target, sf_wide_subtract(weight, target));
    return sf_logarithm(odds < 1e-16 && odds >= 0 ? 1e-16 : odds >= 0 && odds < 1e16 ? odds : 1e16);
}

static double identity(double margin)
{
    return margin;
}

const sf_objective sf_objectives[] = {
    {"squared", "rmse", SF_LOSS_SQUARED, false, mean, sf_wide_root_ratio, identity},
    {"logistic", "logloss", SF_LOSS_LOGISTIC, true, log_odds, sf_wide_ratio, sf_sigmoid},
};

const char *sf_objective_name(size_t index)
{
    return index < SF_COUNT(sf_objectives) ? sf_objectives[index].name : NULL;
}

const sf_objective *sf_objective_find(const char *name)
{
    for (size_t i = 0; i < SF_COUNT(sf_objectives); i++)
        if (strcmp(sf_objectives[i].name, name) == 0) return &sf_objectives[i];
    return NULL;
}
