#include "export/float32.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"

/* Float32 is coarse for a bin in which it has fewer values than this. */
enum { FEWEST_FLOATS = 1000 };

float sf_float32_nearest(double value)
{
    return (float)fmin(fmax(value, -FLT_MAX), FLT_MAX);
}

/* A float32 is below this exactly if it is below the cut. But a cut that is itself a value of some
 * rows is rounded as XGBoost will round them, so that they stay on its right. */
static float threshold_for(const sf_feature_bins *feature, double cut)
{
    const float nearest = sf_float32_nearest(cut);
    return nearest < cut && !feature->cuts_are_values ? nextafterf(nearest, FLT_MAX) : nearest;
}

/* How many bins of numbers go left. */
static size_t bins_on_the_left(const sf_branch *branch)
{
    return sf_first_right_bin(branch) - 1;
}

float sf_float32_threshold(const sf_branch *branch, const sf_feature_bins *feature)
{
    const size_t bins = bins_on_the_left(branch);
    return threshold_for(feature, bins > 0 ? feature->cuts[bins - 1] : -INFINITY);
}

/* Whether a bin beside the cut holds no float32. Nothing is known of how far the outer bins reach,
 * so a lone cut is taken to part whole numbers that may be neighbours. */
static bool is_lost(const sf_feature_bins *feature, size_t k)
{
    const double *cuts = feature->cuts, cut = cuts[k];
    const size_t count = feature->bin_count - 2;
    const float threshold = threshold_for(feature, cut);
    if (fabs(cut) > FLT_MAX) return isfinite(cut);
    if (count == 1) return threshold != cut && (float)(cut - 0.5) == (float)(cut + 0.5);
    return (k > 0 && threshold_for(feature, cuts[k - 1]) == threshold) ||
           (k + 1 < count && threshold_for(feature, cuts[k + 1]) == threshold);
}

static bool is_coarse(const sf_feature_bins *feature, size_t k)
{
    const double *cuts = feature->cuts, reach = FEWEST_FLOATS * FLT_EPSILON * fabs(cuts[k]);
    return (k > 0 && cuts[k] - cuts[k - 1] < reach) || cuts[k + 1] - cuts[k] < reach;
}

static sf_status check_cuts(const sf_boosted_model *model, sf_error *error)
{
    const sf_binning *binning = &model->binning;
    char *const *names = binning->levels->columns.items;
    bool *is_listed = sf_alloc(binning->count, sizeof *is_listed);
    sf_strings coarse = {0};
    for (size_t t = 0; !error->status && t < model->forest.count; t++) {
        const sf_tree *tree = &model->forest.trees[t];
        for (size_t node = 0; node < tree->node_count; node++) {
            const size_t f = tree->branches[node].feature;
            const sf_feature_bins *feature = &binning->features[f];
            if (sf_tree_is_leaf(tree, node) || feature->has_levels) continue;
            const size_t bins = bins_on_the_left(&tree->branches[node]);
            if (bins == 0) continue;
            if (is_lost(feature, bins - 1))
                sf_fail(error, SF_INVALID,
                        "XGBoost compares in float32, which cannot tell the bins of '%s' apart "
                        "near %.17g; subtract an offset from that column or rescale it, and fit "
                        "again",
                        names[f], feature->cuts[bins - 1]);
            if (is_listed[f] || !is_coarse(feature, bins - 1)) continue;
            is_listed[f] = true;
            sf_strings_add(&coarse, names[f]);
        }
    }
    char *list = sf_strings_join(&coarse, 5);
    if (!error->status && coarse.count > 0)
        sf_log("warning: float32 is coarse for some bins of %s; a value that is not a float32 may "
               "cross a cut when XGBoost rounds it",
               list);
    free(list);
    sf_strings_clear(&coarse);
    free(is_listed);
    return error->status;
}

/* Margins that are logarithms have their float32 limits checked on the scale of the target. */
static sf_status check_values(const sf_boosted_model *model, sf_error *error)
{
    double largest = fabs(*model->base_margins);
    for (size_t t = 0; t < model->forest.count; t++)
        for (size_t node = 0; node < model->forest.trees[t].node_count; node++)
            largest = fmax(largest, fabs(model->forest.trees[t].values[node]));
    const double size = model->objective->start == SF_START_LOG_MEAN ? exp(*model->base_margins)
                        : model->objective->respond                  ? 1
                                                                     : largest;
    const double most = 1e32; /* leaves room for sums, and for small terms' digits */
    if (largest > most || size > most || (size > 0 && size < 1 / most))
        sf_fail(error, SF_INVALID,
                "XGBoost predicts in float32, which cannot hold values near %.3g; rescale the "
                "target, and fit again",
                largest > most ? largest : size);
    return error->status;
}

sf_status sf_float32_check(const sf_boosted_model *model, sf_error *error)
{
    return check_values(model, error) ? error->status : check_cuts(model, error);
}
