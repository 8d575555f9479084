#include "trees/fit.h"

#include <stdlib.h>

#include "core/memory.h"
#include "trees/bins/statistics.h"
#include "trees/grow/base_margins.h"
#include "trees/grow/defaults.h"

static const char *const history_paths[SF_USE_COUNT] = {"history/train", "history/validation"};

sf_tree_fit sf_tree_fit_like(const sf_boosted_model *like, const sf_tree_settings *settings)
{
    sf_tree_fit fit = {.model = *like, .in_force = *settings};
    fit.model.binning = sf_binning_borrow(&like->binning);
    fit.model.forest = (sf_forest){0};
    fit.model.base_margins = sf_alloc(like->outputs, sizeof(double));
    return fit;
}

void sf_tree_fit_free(sf_tree_fit *fit)
{
    sf_tree_fit_pause(fit);
    sf_boosted_model_free(&fit->model);
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++) free(fit->history[use].scores);
}

sf_status sf_tree_fit_start(sf_tree_fit *fit, sf_training_set set, sf_error *error)
{
    if (!sf_tree_fit_has_begun(fit)) sf_base_margins_fit(set.shards, &fit->model);
    sf_level_statistics_fit(set.shards, &fit->model, (size_t)fit->in_force.bins,
                            set.kept_statistics);
    fit->in_force = sf_defaults_choose(set.shards, &fit->in_force);
    fit->booster =
        sf_booster_create(set.shards, &fit->model, &fit->in_force, set.directions, set.gpu, error);
    return error->status;
}

void sf_tree_fit_advance(sf_tree_fit *fit)
{
    double scores[SF_USE_COUNT];
    if (!sf_booster_advance(fit->booster, scores)) return;
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++)
        sf_curve_add(&fit->history[use], scores[use]);
}

void sf_tree_fit_pause(sf_tree_fit *fit)
{
    sf_booster_destroy(fit->booster);
    fit->booster = NULL;
}

void sf_tree_fit_save_history(const sf_tree_fit *fit, bool has_held_out, sf_record *group)
{
    for (size_t use = 0; use <= (has_held_out ? SF_HELD_OUT : SF_TRAINING); use++)
        sf_record_put_doubles(group, history_paths[use], fit->history[use].scores,
                              fit->history[use].rounds);
}

sf_status sf_tree_fit_restore_history(sf_tree_fit *fit, bool has_held_out, const sf_record *group,
                                      sf_error *error)
{
    if (fit->model.forest.count > (size_t)fit->in_force.rounds * fit->model.outputs)
        return sf_record_reject("nodes/tree_starts", error);
    for (size_t use = 0; use <= (has_held_out ? SF_HELD_OUT : SF_TRAINING); use++)
        sf_curve_restore(&fit->history[use], group, history_paths[use],
                         sf_boosted_model_rounds(&fit->model), error);
    return error->status;
}
