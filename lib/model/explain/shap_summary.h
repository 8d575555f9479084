/* The SHAP values of some rows, summed up for the features that matter most. Not collective. */
#ifndef SF_MODEL_EXPLAIN_SHAP_SUMMARY_H
#define SF_MODEL_EXPLAIN_SHAP_SUMMARY_H

#include "model/explain/sampled.h"
#include "model/trees/boosted.h"

/* What a row has in a feature, beside the other rows. */
typedef enum { SF_LOW_VALUE, SF_HIGH_VALUE, SF_LEVEL_OR_MISSING, SF_VALUE_KINDS } sf_value_kind;

/* Fills `group` as docs/formats.md describes `shap` under "The sample". sf_trees_model_type must
 * have loaded the model from `results`, and the rows are at least SF_FEWEST_SUMMED_ROWS. */
sf_status sf_shap_summary_write(const sf_boosted_model *model, const sf_record *results,
                                const sf_kernels *kernels, const sf_feature_rows *rows,
                                sf_record *group, sf_error *error);

#endif
