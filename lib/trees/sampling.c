#include "trees/sampling.h"

#include <math.h>

/* The survey is to hold so many rows that the sample takes, which puts its size right to 1%. Any
 * threshold leaves the sums unbiased. Results depend on these. */
enum { SURVEYED_DRAWS = 1 << 13, FEWEST_SURVEYED_ROWS = 1 << 16 };

/* √λ, as a share of mean |g| / mean h. That ratio is the value of a leaf whose rows all err in one
 * direction, and most leaves have a part of it. */
static const double hessian_share = 0.5;

static float ratio_or_0(double dividend, double divisor)
{
    return divisor > 0 ? (float)fmin(dividend / divisor, FLT_MAX) : 0;
}

sf_gradient_sample sf_gradient_sample_begin(uint64_t key, sf_scale means, double rows, double share)
{
    const double surveyed = fmax(SURVEYED_DRAWS / share, FEWEST_SURVEYED_ROWS);
    return (sf_gradient_sample){.key = key,
                                .g_scale = ratio_or_0(1, means.g),
                                .h_scale = ratio_or_0(hessian_share, means.h),
                                .survey_cut = (uint32_t)(fmin(surveyed / rows, 1) * UINT32_MAX)};
}

void sf_gradient_sample_survey(sf_gradient_sample sample, sf_gradient_rows rows, int64_t *counts)
{
    for (size_t r = 0, end; r < rows.count; r = end) {
        const uint64_t number = (uint64_t)rows.first_row + (rows.draws ? rows.draws[r] : r);
        end = r + (rows.draws ? 1 : SF_SURVEY_RUN - number % SF_SURVEY_RUN);
        if (!sf_is_surveyed(sample, number)) continue;
        for (; r < end && r < rows.count; r++) counts[sf_size_class(sample, rows.gradients[r])]++;
    }
}

static double root_of_class(size_t size_class)
{
    return sqrt((double)sf_size_of_class((uint32_t)size_class));
}

/* From the largest class down, each is taken whole until the rest can share what is left. */
void sf_gradient_sample_settle(sf_gradient_sample *sample, const sf_team *team, int64_t *counts,
                               double share)
{
    sf_team_sum(team, counts, SF_SIZE_CLASSES);
    double wanted = 0, roots_up_to[SF_SIZE_CLASSES], sum = 0;
    for (size_t c = 0; c < SF_SIZE_CLASSES; c++) {
        wanted += share * (double)counts[c];
        roots_up_to[c] = sum += (double)counts[c] * root_of_class(c);
    }
    size_t last = SF_SIZE_CLASSES - 1;
    while (last > 0 && roots_up_to[last] < wanted * root_of_class(last))
        wanted -= (double)counts[last--];
    /* The highest class has no upper bound, so its rows must be taken as they are. */
    const double root = fmin(roots_up_to[last] / wanted, root_of_class(SF_SIZE_CLASSES - 1));
    sample->threshold = (float)fmax(root * root, sf_size_of_class(0));
}

sf_scale sf_gradient_sample_ceiling(sf_gradient_sample sample)
{
    const double root = sqrt((double)sample.threshold);
    return (sf_scale){sample.g_scale > 0 ? root / sample.g_scale : 0,
                      sample.h_scale > 0 ? root / sample.h_scale : 0};
}
