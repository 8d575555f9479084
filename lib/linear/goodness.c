#include "linear/goodness.h"

#include <math.h>

sf_goodness sf_goodness_of(sf_fit_sums sums)
{
    const double freedom = sums.rows > sums.parameters ? sums.rows - sums.parameters : NAN;
    const double variance = isnan(freedom) ? NAN : sums.residual / freedom;
    const double total_freedom = sums.rows - sums.has_constant;
    const double model_freedom = total_freedom - freedom;
    return (sf_goodness){.r2 = sums.total > 0 ? 1 - sums.residual / sums.total : NAN,
                         .rmse = sqrt(sums.residual / sums.weight),
                         .variance = variance,
                         .freedom = freedom,
                         .adjusted_r2 = 1 - variance / (sums.total / total_freedom),
                         .f_value =
                             model_freedom > 0 && !isnan(sums.total)
                                 ? fmax(sums.total - sums.residual, 0) / model_freedom / variance
                                 : NAN,
                         .model_freedom = model_freedom};
}

double sf_gcv_score(double rmse, double freedom, double rows)
{
    const double left = 1 - freedom / rows;
    return left > 1e-9 ? rmse / left : INFINITY;
}

size_t sf_best_score(const double *scores, size_t count, size_t stride)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (isnan(scores[best * stride]) || scores[i * stride] < scores[best * stride]) best = i;
    return best;
}
