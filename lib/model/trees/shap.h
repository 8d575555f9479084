/* Exact Shapley values of a model's margins (TreeSHAP). Where a feature is left out, a row takes
 * both sides of its splits, in proportion to their covers. Nothing here is collective. */
#ifndef SF_MODEL_TREES_SHAP_H
#define SF_MODEL_TREES_SHAP_H

#include "model/trees/boosted.h"

/* Working memory for one thread. */
typedef struct sf_shap sf_shap;

/* For up to `most_rows` at a time, which is at most SF_MASK_ROWS. The model must outlive it. */
sf_shap *sf_shap_create(const sf_boosted_model *model, const sf_kernels *kernels, size_t most_rows);
void sf_shap_destroy(sf_shap *shap);

/* Sets `values`, [rows][outputs][features + 1], with the bias last. A row's bits do not depend on
 * the rows beside it. */
void sf_shap_explain(sf_shap *shap, sf_binned_rows rows, double *values);

#endif
