/* The cross-validation of one choice of settings: a model for each fold, and the mean of their
 * scores after each round. Held-out rows without folds count as one fold.
 *
 * The folds take turns, so only one needs gradients and histograms at a time. A turn lasts for as
 * many rounds as early stopping is sure to ask for. No result depends on the turns. */
#ifndef SF_TREES_CHOOSE_CV_H
#define SF_TREES_CHOOSE_CV_H

#include "trees/fit.h"

typedef struct sf_cv sf_cv;

/* Not collective. It borrows the bins of `like`, and makes a shallow copy of the settings. */
sf_cv *sf_cv_create(const sf_boosted_model *like, const sf_tree_settings *settings);

/* Not collective. Accepts null. */
void sf_cv_destroy(sf_cv *cv);

/* Collective. Refuses folds of which one would have no rows. */
sf_status sf_cv_check(const sf_shards *shards, sf_error *error);

/* Collective. Adds a round, or some of a long one, to one fold, and takes no fold past
 * `most_rounds`, which the mean has not reached. `set` is the same in every call; if it has folds,
 * its shards are in the order of their parts. */
sf_status sf_cv_advance(sf_cv *cv, sf_training_set set, size_t most_rounds, sf_error *error);

/* Collective, once it is done. Writes cv/METRIC, history/cv, and each fold's trees under folds/. */
void sf_cv_finish(sf_cv *cv, sf_training_set set, sf_record *results);

/* The rest is not collective. */

/* Of the rounds that all folds have. */
const sf_curve *sf_cv_mean(const sf_cv *cv);
bool sf_cv_is_done(const sf_cv *cv);

/* The rounds that the folds have, on average. */
double sf_cv_rounds(const sf_cv *cv);

void sf_cv_save(const sf_cv *cv, sf_record *state);
sf_status sf_cv_restore(sf_cv *cv, const sf_record *state, sf_error *error);

#endif
