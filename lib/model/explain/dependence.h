/* Partial dependence: the mean prediction for some rows, as one feature is set to each of several
 * values in all of them. Not collective. */
#ifndef SF_MODEL_EXPLAIN_DEPENDENCE_H
#define SF_MODEL_EXPLAIN_DEPENDENCE_H

#include "model/explain/sampled.h"
#include "model/trees/boosted.h"

/* Fills `group`, as docs/explaining.md describes, for the features with the most gain.
 * sf_trees_model_type must have loaded the model from `results`. */
sf_status sf_dependence_write(const sf_boosted_model *model, const sf_record *results,
                              const sf_kernels *kernels, const sf_feature_rows *rows,
                              sf_record *group, sf_error *error);

#endif
