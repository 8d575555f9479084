#include "trees/choose/search.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"
#include "store/sharing.h"
#include "trees/choose/cv.h"
#include "trees/choose/replica.h"

/* Seconds between the meetings of teams. They start short, for a job that has little time left. */
static const double first_step = 0.001, longest_step = 0.1;

typedef struct {
    sf_cv *cv; /* on the ranks of its team, while it is under way */
    size_t team;
    bool has_begun; /* as of the last meeting; it then stays with its team */
} trial_run;

struct sf_tree_search {
    const sf_boosted_model *like;
    sf_trials trials;
    trial_run *runs; /* [trials.count] */

    /* From the first step on. */
    const sf_team *all;
    size_t teams;
    sf_replica *replica; /* with several teams, until the end */
    double step_seconds;
};

/* Where a record holds something of a trial: its "curve" once it has ended, its "folds" until then,
 * or the news that it has "begun". */
typedef struct {
    char text[48];
} trial_path;

static trial_path path_of(const char *kind, size_t trial)
{
    trial_path path;
    snprintf(path.text, sizeof path.text, "%s_%zu", kind, trial);
    return path;
}

sf_tree_search *sf_tree_search_create(const sf_boosted_model *like,
                                      const sf_tree_settings *settings)
{
    sf_tree_search *self = sf_alloc(1, sizeof *self);
    *self = (sf_tree_search){
        .like = like, .trials = sf_trials_create(settings), .step_seconds = first_step};
    self->runs = sf_alloc(self->trials.count, sizeof *self->runs);
    return self;
}

static void forget(trial_run *run)
{
    sf_cv_destroy(run->cv);
    run->cv = NULL;
}

void sf_tree_search_destroy(sf_tree_search *search)
{
    if (!search) return;
    for (size_t i = 0; i < search->trials.count; i++) forget(&search->runs[i]);
    sf_replica_destroy(search->replica);
    sf_trials_free(&search->trials);
    free(search->runs);
    free(search);
}

static size_t own_team(const sf_tree_search *self)
{
    return self->replica ? self->replica->index : 0;
}

static bool is_open(const sf_tree_search *self, size_t trial)
{
    return self->trials.items[trial].outcome == SF_TRIAL_OPEN;
}

/* Collective. Every rank has the trials that a checkpoint held, and keeps those of its team. */
static void form_teams(sf_tree_search *self, const sf_shards *shards)
{
    const int64_t rows = sf_shards_rows(shards, SF_TRAINING) + sf_shards_rows(shards, SF_HELD_OUT);
    self->all = shards->context->team;
    self->teams = sf_replica_team_count(shards->context, self->trials.settings, (double)rows,
                                        self->like->outputs, self->all->size);
    if (self->teams == 1) return;
    sf_log("search: %zu teams of ranks take trials side by side", self->teams);
    self->replica = sf_replica_create(shards, self->teams);
    for (size_t i = 0, next = 0; i < self->trials.count; i++) {
        trial_run *run = &self->runs[i];
        if (!run->cv) continue;
        run->team = next++ % self->teams;
        if (run->team != own_team(self)) forget(run);
    }
}

/* Each trial that has not begun goes to the first team with the fewest. */
static void assign_trials(sf_tree_search *self)
{
    size_t *loads = sf_alloc(self->teams, sizeof *loads);
    for (size_t i = self->trials.wave_begin; i < self->trials.wave_end; i++)
        if (is_open(self, i) && self->runs[i].has_begun) loads[self->runs[i].team]++;
    for (size_t i = self->trials.wave_begin; i < self->trials.wave_end; i++) {
        if (!is_open(self, i) || self->runs[i].has_begun) continue;
        size_t least = 0;
        for (size_t team = 1; team < self->teams; team++)
            if (loads[team] < loads[least]) least = team;
        loads[self->runs[i].team = least]++;
    }
    free(loads);
}

/* The trial that this team is to work on, or SF_NOT_FOUND. It ends one before it begins another. */
static size_t own_trial(const sf_tree_search *self, const sf_record *news)
{
    size_t waiting = SF_NOT_FOUND;
    for (size_t i = self->trials.wave_begin; i < self->trials.wave_end; i++) {
        if (self->runs[i].cv) return i;
        if (waiting == SF_NOT_FOUND && is_open(self, i) && self->runs[i].team == own_team(self) &&
            !sf_record_find(news, path_of("curve", i).text))
            waiting = i;
    }
    return waiting;
}

/* Collective on this team. */
static sf_status advance_trial(sf_tree_search *self, size_t trial, sf_training_set set,
                               sf_record *news, sf_error *error)
{
    trial_run *run = &self->runs[trial];
    if (!run->cv) {
        run->cv = sf_cv_create(self->like, &self->trials.items[trial].settings);
        sf_record_put_integer(news, path_of("begun", trial).text, true);
    }
    const sf_curve *mean = sf_cv_mean(run->cv);
    const size_t rounds = mean->rounds;
    if (sf_cv_is_done(run->cv)) return sf_record_reject(path_of("folds", trial).text, error);
    if (sf_cv_advance(run->cv, set, sf_trial_next_check(rounds), error)) return error->status;
    if (mean->rounds == rounds || sf_trials_judge(&self->trials, trial, mean) == SF_TRIAL_OPEN)
        return SF_OK;
    sf_record_put_doubles(news, path_of("curve", trial).text, mean->scores, mean->rounds);
    forget(run);
    return SF_OK;
}

/* Collective. */
static sf_status work_apart(sf_tree_search *self, sf_training_set set, sf_record *news,
                            sf_error *error)
{
    const double end = sf_clock() + self->step_seconds;
    self->step_seconds = fmin(2 * self->step_seconds, longest_step);
    set.shards = self->replica->shards;
    for (bool has_time = true; has_time;) {
        const size_t trial = own_trial(self, news);
        if (trial == SF_NOT_FOUND || advance_trial(self, trial, set, news, error)) break;
        has_time = sf_clock() < end;
        sf_team_broadcast(&self->replica->team, &has_time, sizeof has_time);
    }
    if (sf_team_agree(self->all, error)) return error->status;
    sf_record_unite(self->all, news);
    return SF_OK;
}

static void log_trial(const sf_tree_search *self, size_t trial)
{
    const sf_trials *trials = &self->trials;
    const sf_trial *item = &trials->items[trial];
    sf_log("search: trial %zu %s %s %.6g after round %zu, with %s", trial,
           item->outcome == SF_TRIAL_DROPPED ? "is dropped at" : "has",
           self->like->objective->metric, trials->scores[trial],
           sf_curve_kept(&item->curve, &item->settings), trials->proposals.texts.items[trial]);
}

/* Ends the trials whose curves are in `news`, also those of the waves that this opens. */
static sf_status take_news(sf_tree_search *self, const sf_record *news, sf_error *error)
{
    for (size_t i = self->trials.wave_begin; i < self->trials.wave_end; i++) {
        if (sf_record_find(news, path_of("begun", i).text)) self->runs[i].has_begun = true;
        if (!sf_record_find(news, path_of("curve", i).text)) continue;
        if (sf_trials_end(&self->trials, i, news, path_of("curve", i).text, error)) break;
        if (self->all) log_trial(self, i);
    }
    return error->status;
}

sf_status sf_tree_search_advance(sf_tree_search *search, sf_training_set set, sf_error *error)
{
    sf_tree_search *self = search;
    if (!self->all) form_teams(self, set.shards);
    assign_trials(self);
    sf_record *news = sf_record_create();
    if (self->replica)
        work_apart(self, set, news, error);
    else
        advance_trial(self, own_trial(self, news), set, news, error);
    if (!error->status) take_news(self, news, error);
    sf_record_destroy(news);
    if (self->trials.ended < self->trials.count) return error->status;
    sf_replica_destroy(self->replica);
    self->replica = NULL;
    return error->status;
}

void sf_tree_search_save(const sf_tree_search *search, sf_record *state)
{
    const sf_tree_search *self = search;
    const bool speaks = !self->replica || self->replica->team.rank == 0;
    for (size_t i = 0; speaks && i < self->trials.count; i++)
        if (self->runs[i].cv)
            sf_cv_save(self->runs[i].cv, sf_record_group(state, path_of("folds", i).text));
    if (self->replica) sf_record_unite(self->all, state);
    for (size_t i = 0; i < self->trials.count; i++) {
        const sf_curve *curve = &self->trials.items[i].curve;
        if (!is_open(self, i))
            sf_record_put_doubles(state, path_of("curve", i).text, curve->scores, curve->rounds);
    }
}

sf_status sf_tree_search_restore(sf_tree_search *search, const sf_record *state, sf_error *error)
{
    sf_tree_search *self = search;
    take_news(self, state, error);
    for (size_t i = self->trials.wave_begin; !error->status && i < self->trials.wave_end; i++) {
        const sf_record *folds = sf_record_find(state, path_of("folds", i).text);
        self->runs[i].has_begun = folds && is_open(self, i);
        if (!self->runs[i].has_begun) continue;
        self->runs[i].cv = sf_cv_create(self->like, &self->trials.items[i].settings);
        sf_cv_restore(self->runs[i].cv, folds, error);
    }
    return error->status;
}

const sf_trials *sf_tree_search_trials(const sf_tree_search *search)
{
    return &search->trials;
}
