#include "trees/choose/trials.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

/* A trial is checked after so many rounds, and at each doubling of them, but only once its rounds
 * times its learning rate come to so much, or it has grown one such part of its rounds. So many of
 * the best trials are the leaders. Results depend on these. */
enum { FIRST_CHECK = 8, LEAST_LEARNING = 3, LEAST_PART = 4, LEADERS = 3 };

static void propose_wave(sf_trials *self)
{
    self->wave_begin = self->wave_end;
    sf_proposals_add_wave(&self->proposals, self->scores, self->settings);
    self->wave_end = self->proposals.texts.count;
    for (size_t i = self->wave_begin; i < self->wave_end; i++) {
        self->items[i].settings = *self->settings;
        sf_search_apply(self->proposals.space, sf_proposal(&self->proposals, i),
                        &self->items[i].settings);
    }
}

sf_trials sf_trials_create(const sf_tree_settings *settings)
{
    const size_t count = (size_t)settings->search.trials;
    sf_trials trials = {.settings = settings,
                        .proposals = sf_proposals_create(&settings->search),
                        .count = count,
                        .items = sf_alloc(count, sizeof(sf_trial)),
                        .scores = sf_alloc(count, sizeof(double))};
    propose_wave(&trials);
    return trials;
}

void sf_trials_free(sf_trials *trials)
{
    for (size_t i = 0; i < trials->count; i++) free(trials->items[i].curve.scores);
    sf_proposals_free(&trials->proposals);
    free(trials->items);
    free(trials->scores);
}

size_t sf_trial_next_check(size_t rounds)
{
    size_t check = FIRST_CHECK;
    while (check <= rounds) check *= 2;
    return check;
}

/* The best score that a complete trial had when it was as far as another is after `rounds`: when it
 * had learned as much, or if that was later, had grown as great a part of its rounds. */
static double score_when_as_far(const sf_trial *rival, const sf_tree_settings *other, size_t rounds)
{
    const double learned = other->learning_rate / rival->settings.learning_rate,
                 grown = (double)rival->curve.rounds / (double)other->rounds;
    const double far =
        fmin(ceil((double)rounds * fmax(learned, grown)), (double)rival->curve.rounds);
    double least = INFINITY;
    for (size_t round = 0; round < (size_t)far; round++)
        least = fmin(least, rival->curve.scores[round]);
    return least;
}

static bool is_rival(const sf_trials *self, size_t trial)
{
    return trial < self->wave_begin && self->items[trial].outcome == SF_TRIAL_COMPLETE;
}

static size_t rivals_below(const sf_trials *self, double score)
{
    size_t count = 0;
    for (size_t i = 0; i < self->wave_begin; i++)
        count += is_rival(self, i) && self->scores[i] < score;
    return count;
}

/* Whether it would not win if it ended now, and is behind most complete trials of earlier waves, or
 * most of their leaders. */
static bool is_poor(const sf_trials *self, const sf_tree_settings *settings, const sf_curve *curve)
{
    const double score = curve->scores[curve->best];
    size_t rivals = 0, ahead = 0, leaders_ahead = 0;
    for (size_t i = 0; i < self->wave_begin; i++) {
        if (!is_rival(self, i)) continue;
        rivals++;
        if (!(score_when_as_far(&self->items[i], settings, curve->rounds) < score)) continue;
        ahead++;
        leaders_ahead += rivals_below(self, self->scores[i]) < LEADERS;
    }
    return rivals_below(self, score) > 0 && (2 * ahead > rivals || 2 * leaders_ahead > LEADERS);
}

sf_trial_outcome sf_trials_judge(const sf_trials *trials, size_t trial, const sf_curve *curve)
{
    const sf_tree_settings *settings = &trials->items[trial].settings;
    const size_t rounds = curve->rounds;
    if (rounds >= sf_curve_horizon(curve, settings)) return SF_TRIAL_COMPLETE;
    if (rounds == 0 || rounds != sf_trial_next_check(rounds - 1)) return SF_TRIAL_OPEN;
    const bool is_early = (double)rounds * settings->learning_rate < LEAST_LEARNING &&
                          rounds * LEAST_PART < (size_t)settings->rounds;
    return !is_early && is_poor(trials, settings, curve) ? SF_TRIAL_DROPPED : SF_TRIAL_OPEN;
}

sf_status sf_trials_end(sf_trials *trials, size_t trial, const sf_record *group, const char *path,
                        sf_error *error)
{
    sf_trial *item = &trials->items[trial];
    if (sf_curve_restore(&item->curve, group, path, SF_ANY_COUNT, error)) return error->status;
    item->outcome = sf_trials_judge(trials, trial, &item->curve);
    if (item->outcome == SF_TRIAL_OPEN) return sf_record_reject(path, error);
    const double score = item->curve.scores[sf_curve_kept(&item->curve, &item->settings) - 1];
    trials->scores[trial] = isnan(score) ? INFINITY : score;
    if (++trials->ended == trials->wave_end && trials->ended < trials->count) propose_wave(trials);
    return SF_OK;
}

size_t sf_trials_best(const sf_trials *trials)
{
    size_t best = SF_NOT_FOUND;
    for (size_t i = 0; i < trials->wave_end; i++)
        if (trials->items[i].outcome == SF_TRIAL_COMPLETE &&
            (best == SF_NOT_FOUND || trials->scores[i] < trials->scores[best]))
            best = i;
    return best;
}

void sf_trials_write(const sf_trials *trials, sf_record *group)
{
    sf_record_put_texts(group, "settings", &trials->proposals.texts);
    sf_record_put_doubles(group, "scores", trials->scores, trials->count);
    sf_record_put_integer(group, "best", (int64_t)sf_trials_best(trials));
    int64_t *rounds = sf_record_integers(group, "rounds", trials->count),
            *dropped = sf_record_integers(group, "dropped", trials->count);
    for (size_t i = 0; i < trials->count; i++) {
        const sf_trial *item = &trials->items[i];
        rounds[i] = (int64_t)sf_curve_kept(&item->curve, &item->settings);
        dropped[i] = item->outcome == SF_TRIAL_DROPPED;
    }
}
