/* The trials of a search among trees: their settings, their scores, and which to drop. All follows
 * from the curves of the trials that have ended. Nothing here is collective. */
#ifndef SF_TREES_CHOOSE_TRIALS_H
#define SF_TREES_CHOOSE_TRIALS_H

#include "search/proposals.h"
#include "trees/curve.h"

typedef enum { SF_TRIAL_OPEN, SF_TRIAL_COMPLETE, SF_TRIAL_DROPPED } sf_trial_outcome;

typedef struct {
    sf_tree_settings settings; /* a shallow copy of the job's, with the trial's values */
    sf_trial_outcome outcome;
    sf_curve curve; /* once it has ended */
} sf_trial;

typedef struct {
    const sf_tree_settings *settings;
    sf_proposals proposals;
    size_t count, ended;
    size_t wave_begin, wave_end; /* those before have ended, and those after have no settings yet */
    sf_trial *items;             /* [count] */
    double *scores;              /* [count] of those that have ended */
} sf_trials;

/* The settings outlive them. */
sf_trials sf_trials_create(const sf_tree_settings *settings);
void sf_trials_free(sf_trials *trials);

/* The first number of rounds above `rounds` at which a trial may be dropped. */
size_t sf_trial_next_check(size_t rounds);

/* What is to become of an open trial of the present wave that has this curve. */
sf_trial_outcome sf_trials_judge(const sf_trials *trials, size_t trial, const sf_curve *curve);

/* Ends such a trial with the curve at `path`, and after the wave's last, proposes the next wave. */
sf_status sf_trials_end(sf_trials *trials, size_t trial, const sf_record *group, const char *path,
                        sf_error *error);

/* Of the trials that have ended, the first with the least score. It was not dropped. */
size_t sf_trials_best(const sf_trials *trials);

/* Once all have ended: the members of /search. */
void sf_trials_write(const sf_trials *trials, sf_record *group);

#endif
