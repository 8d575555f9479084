/* Runs the trials of a search, each as a cross-validation. On a small table, teams of ranks take
 * trials side by side, and meet after each step. No result depends on which team took which. */
#ifndef SF_TREES_CHOOSE_SEARCH_H
#define SF_TREES_CHOOSE_SEARCH_H

#include "trees/choose/trials.h"
#include "trees/fit.h"

typedef struct sf_tree_search sf_tree_search;

/* Not collective. Both arguments outlive it. */
sf_tree_search *sf_tree_search_create(const sf_boosted_model *like,
                                      const sf_tree_settings *settings);

/* Collective. Accepts null. */
void sf_tree_search_destroy(sf_tree_search *search);

/* Collective. One step, until all trials have ended. `set` is as for sf_cv_advance. */
sf_status sf_tree_search_advance(sf_tree_search *search, sf_training_set set, sf_error *error);

/* Collective. The state holds the trees of the trials that are under way. */
void sf_tree_search_save(const sf_tree_search *search, sf_record *state);

/* These two are not collective. */
sf_status sf_tree_search_restore(sf_tree_search *search, const sf_record *state, sf_error *error);
const sf_trials *sf_tree_search_trials(const sf_tree_search *search);

#endif
