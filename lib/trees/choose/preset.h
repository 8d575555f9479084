/* [trees] preset = accurate. One or two short pilot fits, at a high rate, show on held-out rows how
 * deep the trees should be and how far boosting should go. The model then goes that far in small
 * steps.
 *
 * Every choice follows from the count of rows and the pilots' scores, which are all that a
 * checkpoint needs beside the pilot that is under way. */
#ifndef SF_TREES_CHOOSE_PRESET_H
#define SF_TREES_CHOOSE_PRESET_H

#include "trees/fit.h"

typedef struct sf_preset sf_preset;

/* Collective. One step, until it is done. `set` is as for sf_cv_advance. */
sf_status sf_preset_advance(sf_preset *preset, sf_training_set set, sf_error *error);

/* The rest is not collective. */

/* Both arguments outlive it. */
sf_preset *sf_preset_create(const sf_boosted_model *like, const sf_tree_settings *settings);
void sf_preset_destroy(sf_preset *preset); /* accepts null */

bool sf_preset_is_done(const sf_preset *preset);

enum { SF_MOST_PILOTS = 2 }; /* of a new job */

/* The pilots that have ended, and the most that its rules have. */
size_t sf_preset_pilots(const sf_preset *preset);
size_t sf_preset_most_pilots(const sf_preset *preset);

/* The share of the job's work that is done, if `later_fraction` of all that follows the pilots is.
 */
double sf_preset_progress(const sf_preset *preset, double later_fraction);

void sf_preset_save(const sf_preset *preset, sf_record *state);
sf_status sf_preset_restore(sf_preset *preset, const sf_record *state, sf_error *error);

/* These are for when it is done. The first gives a shallow copy. */
sf_tree_settings sf_preset_settings(const sf_preset *preset);
void sf_preset_write(const sf_preset *preset, sf_record *group);

#endif
