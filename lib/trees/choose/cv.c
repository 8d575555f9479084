#include "trees/choose/cv.h"

#include <stdlib.h>

#include "core/memory.h"
#include "model/conformal.h"
#include "model/fold_models.h"
#include "model/metrics.h"
#include "trees/bins/statistics.h"
#include "trees/choose/fold_points.h"
#include "trees/choose/views.h"

typedef struct {
    sf_tree_fit fit;
    sf_shard_view view; /* from its first turn to its last */
} cv_fold;

struct sf_cv {
    sf_tree_settings settings;
    size_t count;
    cv_fold *folds;
    sf_curve mean;
    cv_fold *turn;   /* the fold that is growing, or null */
    size_t turn_end; /* in rounds */
};

sf_cv *sf_cv_create(const sf_boosted_model *like, const sf_tree_settings *settings)
{
    sf_cv *self = sf_alloc(1, sizeof *self);
    *self = (sf_cv){.settings = *settings, .count = sf_max(settings->folds, 1)};
    self->folds = sf_alloc(self->count, sizeof *self->folds);
    for (size_t k = 0; k < self->count; k++) self->folds[k].fit = sf_tree_fit_like(like, settings);
    return self;
}

void sf_cv_destroy(sf_cv *cv)
{
    if (!cv) return;
    for (size_t k = 0; k < cv->count; k++) {
        sf_tree_fit_free(&cv->folds[k].fit);
        sf_shard_view_clear(&cv->folds[k].view);
    }
    free(cv->mean.scores);
    free(cv->folds);
    free(cv);
}

sf_status sf_cv_check(const sf_shards *shards, sf_error *error)
{
    const sf_shard_list *list = &shards->lists[SF_TRAINING];
    const size_t parts = sf_folds_parts(shards->folds);
    int64_t rows[SF_MAX_FOLDS + 1] = {0};
    for (const sf_shard *shard = list->items; shard < list->items + list->count; shard++)
        for (size_t r = 0; r < shard->count; r++) rows[shard->parts[r]]++;
    sf_team_sum(shards->context->team, rows, parts);
    for (size_t part = 0; part < parts; part++)
        if (rows[part] == 0)
            return sf_fail(error, SF_INVALID,
                           "a part of the %zu folds has no row, as [validation] order has too few "
                           "distinct values; set [validation] folds to fewer",
                           shards->folds->count);
    return SF_OK;
}

/* The first of those with the fewest rounds. */
static cv_fold *last_in_rounds(const sf_cv *self)
{
    cv_fold *last = self->folds;
    for (cv_fold *fold = self->folds; fold < self->folds + self->count; fold++)
        if (sf_tree_fit_rounds(&fold->fit) < sf_tree_fit_rounds(&last->fit)) last = fold;
    return last;
}

static void extend_mean(sf_cv *self)
{
    const size_t rounds = sf_tree_fit_rounds(&last_in_rounds(self)->fit);
    while (self->mean.rounds < rounds) {
        double mean = 0;
        for (size_t k = 0; k < self->count; k++)
            mean += self->folds[k].fit.history[SF_HELD_OUT].scores[self->mean.rounds] /
                    (double)self->count;
        sf_curve_add(&self->mean, mean);
    }
}

static void open_view(const sf_cv *self, cv_fold *fold, const sf_shards *all)
{
    fold->view = sf_shard_view_create(all, &fold->fit.model, (size_t)(fold - self->folds));
}

/* Collective. */
static sf_status begin_turn(sf_cv *self, sf_training_set set, size_t most_rounds, sf_error *error)
{
    cv_fold *fold = self->turn = last_in_rounds(self);
    self->turn_end = sf_min(sf_curve_horizon(&self->mean, &self->settings), most_rounds);
    if (!fold->view.shards) {
        open_view(self, fold, set.shards);
        sf_shards_replay(fold->view.shards, sf_tree_fit_rounds(&fold->fit));
    }
    set.shards = fold->view.shards;
    set.kept_statistics = &fold->view.statistics;
    return sf_tree_fit_start(&fold->fit, set, error);
}

static void end_turn(sf_cv *self)
{
    sf_tree_fit_pause(&self->turn->fit);
    if (self->turn_end == (size_t)self->settings.rounds) sf_shard_view_clear(&self->turn->view);
    self->turn = NULL;
}

sf_status sf_cv_advance(sf_cv *cv, sf_training_set set, size_t most_rounds, sf_error *error)
{
    if (!cv->turn && begin_turn(cv, set, most_rounds, error)) return error->status;
    sf_tree_fit *fit = &cv->turn->fit;
    sf_tree_fit_advance(fit);
    extend_mean(cv);
    /* The fold that the mean waits for can simply go on. */
    if (sf_tree_fit_rounds(fit) == cv->mean.rounds)
        cv->turn_end = sf_min(sf_curve_horizon(&cv->mean, &cv->settings), most_rounds);
    if (sf_tree_fit_rounds(fit) >= cv->turn_end) end_turn(cv);
    return SF_OK;
}

/* Collective. Puts the fold's scores into their places in the arrays of `cv`, and its errors into
 * `calibration` unless that is null. */
static void score_fold(const sf_cv *self, size_t k, const sf_shards *all,
                       sf_calibration *calibration, sf_record *results)
{
    sf_record *cv = sf_record_group(results, "cv");
    cv_fold *fold = &self->folds[k];
    if (!fold->view.shards) open_view(self, fold, all);
    const sf_shards *shards = fold->view.shards;
    sf_level_statistics_apply(shards, SF_HELD_OUT);
    sf_shards_replay_use(shards, SF_HELD_OUT, sf_boosted_model_rounds(shards->model));
    sf_fold_points_write(shards, self->count, sf_fold_model_group(results, k));
    const sf_metric_input rows = sf_shards_metric_input(shards, SF_HELD_OUT);
    if (calibration) sf_calibration_observe(calibration, &rows);
    sf_record *scores = sf_record_create();
    sf_metrics_score(self->settings.metrics, &rows, "", scores);
    for (size_t m = 0; m < scores->count; m++) {
        if (k == 0) sf_record_array(cv, scores->members[m]->name, SF_DOUBLES, 1, &self->count);
        cv->members[m]->doubles[k] = *scores->members[m]->doubles;
    }
    sf_record_destroy(scores);
    sf_shard_view_clear(&fold->view);
}

void sf_cv_finish(sf_cv *cv, sf_training_set set, sf_record *results)
{
    const size_t kept = sf_curve_kept(&cv->mean, &cv->settings);
    /* Validation rows measure the final model itself, so they are preferred to folds. */
    const sf_context *context = set.shards->context;
    sf_calibration calibration = {0};
    for (size_t k = 0; k < cv->count; k++) {
        sf_boosted_model *model = &cv->folds[k].fit.model;
        sf_forest_cut(&model->forest, kept * model->outputs);
        score_fold(cv, k, set.shards, context->has_validation ? NULL : &calibration, results);
        sf_boosted_model_save_trees(model, sf_fold_model_group(results, k));
    }
    sf_calibration_finish(&calibration, context->team, results);
    sf_fold_models_note_strata(results, set.shards->folds);
    sf_record_put_doubles(results, "history/cv", cv->mean.scores, cv->mean.rounds);
}

const sf_curve *sf_cv_mean(const sf_cv *cv)
{
    return &cv->mean;
}

bool sf_cv_is_done(const sf_cv *cv)
{
    return cv->mean.rounds >= sf_curve_horizon(&cv->mean, &cv->settings);
}

double sf_cv_rounds(const sf_cv *cv)
{
    size_t trees = 0;
    for (size_t k = 0; k < cv->count; k++) trees += cv->folds[k].fit.model.forest.count;
    return (double)trees / (double)(cv->count * cv->folds->fit.model.outputs);
}

void sf_cv_save(const sf_cv *cv, sf_record *state)
{
    for (size_t k = 0; k < cv->count; k++) {
        const sf_tree_fit *fit = &cv->folds[k].fit;
        if (!sf_tree_fit_has_begun(fit)) continue;
        sf_record *group = sf_fold_model_group(state, k);
        sf_boosted_model_save_trees(&fit->model, group);
        sf_tree_fit_save_history(fit, true, group);
    }
}

sf_status sf_cv_restore(sf_cv *cv, const sf_record *state, sf_error *error)
{
    for (size_t k = 0; k < cv->count; k++) {
        sf_tree_fit *fit = &cv->folds[k].fit;
        const sf_record *group = sf_fold_model_find(state, k);
        if (!group) continue;
        if (sf_boosted_model_restore_trees(&fit->model, group, error)) return error->status;
        if (sf_tree_fit_restore_history(fit, true, group, error)) return error->status;
    }
    extend_mean(cv);
    return SF_OK;
}
