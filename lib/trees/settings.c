#include "trees/settings.h"

double sf_objective_parameter(const sf_objective *objective, const sf_tree_settings *settings)
{
    switch (objective->loss) {
    case SF_LOSS_ABSOLUTE: return 0.5;
    case SF_LOSS_QUANTILE: return settings->alpha;
    case SF_LOSS_HUBER: return settings->delta;
    case SF_LOSS_TWEEDIE: return settings->power;
    default: return 0;
    }
}
