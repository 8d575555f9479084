/* All that comes between the load and the final fit: a search or a preset chooses the settings, and
 * then the folds score those and choose the rounds. A job may have either, or both. */
#ifndef SF_TREES_CHOOSE_SELECTION_H
#define SF_TREES_CHOOSE_SELECTION_H

#include "trees/fit.h"

typedef struct sf_model_selection sf_model_selection;

static inline bool sf_model_selection_is_needed(const sf_tree_settings *settings)
{
    return settings->folds > 0 || settings->preset != SF_NO_PRESET ||
           sf_search_is_wanted(&settings->search);
}

/* Not collective. Both arguments outlive it; of the model it needs the bins and the objective. */
sf_model_selection *sf_model_selection_create(const sf_boosted_model *like,
                                              const sf_tree_settings *settings);

/* Collective. Accepts null. */
void sf_model_selection_destroy(sf_model_selection *selection);

/* Collective. One step, until it is done. `set` is the same in every call, and the model of its
 * shards has no trees. */
sf_status sf_model_selection_advance(sf_model_selection *selection, sf_training_set set,
                                     sf_error *error);

/* Collective. */
void sf_model_selection_save(const sf_model_selection *selection, sf_record *state);

/* The rest is not collective. */

sf_status sf_model_selection_restore(sf_model_selection *selection, const sf_record *state,
                                     sf_error *error);

bool sf_model_selection_is_done(const sf_model_selection *selection);

/* Sets the detail, and the fraction of the job's work, of which `final_fraction` is the last fit's.
 */
void sf_model_selection_describe(const sf_model_selection *selection, double final_fraction,
                                 sf_next *next);

/* These are for when it is done. The first gives the settings of the final fit, as a shallow copy.
 * The second adds to that model's results, with `search` among them, and the folds' `best_round`.
 */
sf_tree_settings sf_model_selection_settings(const sf_model_selection *selection);
void sf_model_selection_write(const sf_model_selection *selection, sf_record *results);

#endif
