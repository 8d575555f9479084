#include "trees/choose/selection.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "trees/choose/cv.h"
#include "trees/choose/preset.h"
#include "trees/choose/search.h"
#include "trees/choose/views.h"

struct sf_model_selection {
    const sf_boosted_model *like;
    sf_tree_settings settings; /* the job's, until a search or a preset has chosen */
    bool is_ordered;           /* the shards, by their parts */
    sf_tree_search *search;    /* or null */
    sf_preset *preset;         /* or null; never beside a search */
    sf_cv *cv;                 /* after either, until it is done */
    sf_record *findings;
    sf_curve mean; /* of the folds, once they are done */
};

static bool is_searching(const sf_model_selection *self)
{
    const sf_trials *trials = self->search ? sf_tree_search_trials(self->search) : NULL;
    return trials && trials->ended < trials->count;
}

static bool is_piloting(const sf_model_selection *self)
{
    return self->preset && !sf_preset_is_done(self->preset);
}

/* A trial keeps only its scores, so the folds of the best one are grown again. */
static void settle_settings(sf_model_selection *self)
{
    if (self->search) {
        const sf_trials *trials = sf_tree_search_trials(self->search);
        self->settings = trials->items[sf_trials_best(trials)].settings;
    }
    if (self->preset) self->settings = sf_preset_settings(self->preset);
    if (self->settings.folds > 0) self->cv = sf_cv_create(self->like, &self->settings);
}

sf_model_selection *sf_model_selection_create(const sf_boosted_model *like,
                                              const sf_tree_settings *settings)
{
    sf_model_selection *self = sf_alloc(1, sizeof *self);
    *self =
        (sf_model_selection){.like = like, .settings = *settings, .findings = sf_record_create()};
    if (sf_search_is_wanted(&settings->search))
        self->search = sf_tree_search_create(like, settings);
    else if (settings->preset != SF_NO_PRESET)
        self->preset = sf_preset_create(like, settings);
    else
        settle_settings(self);
    return self;
}

void sf_model_selection_destroy(sf_model_selection *selection)
{
    if (!selection) return;
    sf_cv_destroy(selection->cv);
    sf_tree_search_destroy(selection->search);
    sf_preset_destroy(selection->preset);
    sf_record_destroy(selection->findings);
    free(selection->mean.scores);
    free(selection);
}

/* Once the findings have the folds' scores. */
static sf_status close_folds(sf_model_selection *self, sf_error *error)
{
    sf_cv_destroy(self->cv);
    self->cv = NULL;
    if (sf_curve_restore(&self->mean, self->findings, "history/cv", SF_ANY_COUNT, error))
        return error->status;
    return self->mean.rounds > 0 ? SF_OK : sf_record_reject("history/cv", error);
}

/* Collective. */
static sf_status advance_folds(sf_model_selection *self, sf_training_set set, sf_error *error)
{
    if (!sf_cv_is_done(self->cv) && sf_cv_advance(self->cv, set, SIZE_MAX, error))
        return error->status;
    if (!sf_cv_is_done(self->cv)) return SF_OK;
    sf_cv_finish(self->cv, set, self->findings);
    if (close_folds(self, error)) return error->status;
    const size_t kept = sf_curve_kept(&self->mean, &self->settings);
    sf_log("trees: the mean %s of %zu folds is %.6g after round %zu; fitting to all rows",
           self->like->objective->metric, self->settings.folds, self->mean.scores[kept - 1], kept);
    return SF_OK;
}

/* Collective. */
static sf_status advance_search(sf_model_selection *self, sf_training_set set, sf_error *error)
{
    if (sf_tree_search_advance(self->search, set, error) || is_searching(self))
        return error->status;
    const sf_trials *trials = sf_tree_search_trials(self->search);
    sf_log("search: trial %zu is the best of %zu", sf_trials_best(trials), trials->count);
    settle_settings(self);
    return SF_OK;
}

/* Collective. */
static sf_status advance_preset(sf_model_selection *self, sf_training_set set, sf_error *error)
{
    if (sf_preset_advance(self->preset, set, error) == SF_OK && !is_piloting(self))
        settle_settings(self);
    return error->status;
}

sf_status sf_model_selection_advance(sf_model_selection *selection, sf_training_set set,
                                     sf_error *error)
{
    sf_model_selection *self = selection;
    if (set.shards->folds && !self->is_ordered) {
        if (sf_cv_check(set.shards, error)) return error->status;
        sf_shards_order_by_part(set.shards);
        self->is_ordered = true;
    }
    if (is_searching(self))
        advance_search(self, set, error);
    else if (is_piloting(self))
        advance_preset(self, set, error);
    else
        advance_folds(self, set, error);
    if (error->status) return error->status;
    if (self->is_ordered && sf_model_selection_is_done(self)) sf_shards_order_by_row(set.shards);
    return SF_OK;
}

void sf_model_selection_save(const sf_model_selection *selection, sf_record *state)
{
    if (selection->search) sf_tree_search_save(selection->search, state);
    sf_record_put_copy(state, "findings", selection->findings);
    if (selection->preset) sf_preset_save(selection->preset, sf_record_group(state, "preset"));
    if (selection->cv) sf_cv_save(selection->cv, state);
}

sf_status sf_model_selection_restore(sf_model_selection *selection, const sf_record *state,
                                     sf_error *error)
{
    sf_model_selection *self = selection;
    const sf_record *findings = sf_record_find(state, "findings");
    if (!findings || findings->kind != SF_GROUP) return sf_record_reject("findings", error);
    if (self->search) {
        if (sf_tree_search_restore(self->search, state, error) || is_searching(self))
            return error->status;
        settle_settings(self);
    }
    if (self->preset) {
        if (sf_preset_restore(self->preset, sf_record_find(state, "preset"), error) ||
            is_piloting(self))
            return error->status;
        settle_settings(self);
    }
    if (!self->cv) return SF_OK;
    sf_record_put_members(self->findings, findings);
    if (sf_record_find(findings, "cv")) return close_folds(self, error);
    return sf_cv_restore(self->cv, state, error);
}

bool sf_model_selection_is_done(const sf_model_selection *selection)
{
    return !is_searching(selection) && !is_piloting(selection) && !selection->cv;
}

void sf_model_selection_describe(const sf_model_selection *selection, double final_fraction,
                                 sf_next *next)
{
    const sf_model_selection *self = selection;
    const double folds = (double)self->settings.folds, fits = fmax(folds, 1);
    const sf_trials *trials = self->search ? sf_tree_search_trials(self->search) : NULL;
    const double ended = trials ? (double)trials->ended : 0,
                 all = trials ? (double)trials->count : 0;
    double done = folds + final_fraction;
    if (ended < all) {
        done = 0;
        snprintf(next->detail, sizeof next->detail, "%.0f of %.0f trials have ended", ended, all);
    } else if (is_piloting(self)) {
        done = 0;
        snprintf(next->detail, sizeof next->detail, "pilot %zu of at most %zu",
                 sf_preset_pilots(self->preset) + 1, sf_preset_most_pilots(self->preset));
    } else if (self->cv) {
        const double rounds = sf_cv_rounds(self->cv);
        done = folds * rounds / (double)self->settings.rounds;
        snprintf(next->detail, sizeof next->detail, "%.0f rounds in %.0f folds", rounds * folds,
                 folds);
    }
    next->fraction = (ended * fits + done) / (all * fits + folds + 1);
    if (self->preset) next->fraction = sf_preset_progress(self->preset, next->fraction);
}

sf_tree_settings sf_model_selection_settings(const sf_model_selection *selection)
{
    sf_tree_settings settings = selection->settings;
    if (settings.folds == 0) return settings;
    settings.rounds = (int64_t)sf_curve_kept(&selection->mean, &settings);
    settings.early_stopping = 0;
    return settings;
}

void sf_model_selection_write(const sf_model_selection *selection, sf_record *results)
{
    const sf_record *findings = selection->findings;
    for (size_t i = 0; i < findings->count; i++) {
        const sf_record *member = findings->members[i];
        if (member->kind == SF_GROUP)
            sf_record_put_members(sf_record_group(results, member->name), member);
        else
            sf_record_put_copy(results, member->name, member);
    }
    const sf_tree_settings *settings = &selection->settings;
    if (settings->folds > 0)
        sf_record_put_integer(results, "best_round", (int64_t)selection->mean.best);
    if (selection->preset) sf_preset_write(selection->preset, sf_record_group(results, "preset"));
    const bool job_rows_chose = selection->search || (selection->preset && !settings->preset_folds);
    if (job_rows_chose || settings->early_stopping > 0)
        sf_record_put_text(results, "chosen_by", settings->folds > 0 ? "cv" : "validation");
    if (!selection->search) return;
    sf_trials_write(sf_tree_search_trials(selection->search), sf_record_group(results, "search"));
    sf_record_put_text(results, "search/metric", selection->like->objective->metric);
}
