/* The models of a cross-validation's folds, in the results of any kind of model. The group folds/K
 * holds those members of the results by which the model of fold K differs from the final one.
 * Nothing here is collective. */
#ifndef SF_MODEL_FOLD_MODELS_H
#define SF_MODEL_FOLD_MODELS_H

#include "rows/folds.h"

/* The first creates the group, and the second gives null if there is none. */
sf_record *sf_fold_model_group(sf_record *results, size_t fold);
const sf_record *sf_fold_model_find(const sf_record *results, size_t fold);

/* The number of classes that were spread evenly over the folds. */
void sf_fold_models_note_strata(sf_record *results, const sf_folds *folds);
size_t sf_fold_models_strata(const sf_record *results, sf_error *error);

/* Results from which the fold's model loads as the final one does. They borrow their members, and
 * the caller frees the list of those. */
sf_record sf_fold_model_results(const sf_record *results, size_t fold, sf_error *error);

#endif
