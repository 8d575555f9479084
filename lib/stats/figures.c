#include "stats/figures.h"

#include <inttypes.h>

#include "core/log.h"

const char *const sf_figure_names[SF_FIGURES] = {
    "sum", "mean", "variance", "std", "min", "max", "norm_l1", "norm_l2", "skewness", "kurtosis"};

bool sf_figures_from_extremes(int64_t count, double min, double max, double figures[SF_FIGURES])
{
    for (size_t i = 0; i < SF_FIGURES; i++) figures[i] = NAN;
    figures[SF_SUM] = figures[SF_NORM_L1] = figures[SF_NORM_L2] = 0;
    if (count == 0) return true;

    figures[SF_MIN] = min;
    figures[SF_MAX] = max;
    if (!isinf(min) && !isinf(max)) return false;
    figures[SF_SUM] = figures[SF_MEAN] = isinf(min) && isinf(max) && min != max ? NAN
                                         : isinf(min)                           ? min
                                                                                : max;
    figures[SF_NORM_L1] = figures[SF_NORM_L2] = INFINITY;
    return true;
}

void sf_log_light_weights(int64_t count, const char *things)
{
    if (count)
        sf_log("stats: in %" PRId64 " %s the weights add up to less than 2, and a variance is "
               "over that total less 1; scale the weights so that they count rows",
               count, things);
}
