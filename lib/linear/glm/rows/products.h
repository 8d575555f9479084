/* The products of a model's parameters with a batch of rows. A column of levels costs as much as
 * one of numbers. Nothing here is collective. */
#ifndef SF_LINEAR_GLM_ROWS_PRODUCTS_H
#define SF_LINEAR_GLM_ROWS_PRODUCTS_H

#include "linear/glm/rows/batch.h"

/* Takes a batch that has just been built through the model's substitutions. */
void sf_batch_substitute(const sf_glm *glm, sf_glm_batch *batch, sf_workspace *space);

/* Sets `products`, [outputs][padded], to the margins without the offset. */
void sf_batch_multiply(const sf_glm *glm, const sf_glm_batch *batch, const double *parameters,
                       sf_workspace *space, double *products);

/* The transpose: adds to `sums`, [parameters], each column's products with `values`. */
void sf_batch_add_products(const sf_glm *glm, const sf_glm_batch *batch, const double *values,
                           sf_workspace *space, double *sums);

/* For the columns with levels alone: adds Σ value·x to `sums`, and Σ value·x² to `squares` unless
 * that is null. Both are [columns]. */
void sf_batch_add_level_products(const sf_glm *glm, const sf_glm_batch *batch, const double *values,
                                 double *sums, double *squares);

/* Summed in one order. */
double sf_padded_sum(const double *values, size_t padded);

/* A model, and how its rows are to be weighed. */
typedef struct {
    const double *parameters;
    sf_distribution distribution;
    sf_curvature curvature;
} sf_glm_point;

/* Weighs the rows with `weights`, [padded], into the workspace. Returns their deviance. */
double sf_batch_weigh(const sf_glm *glm, const sf_glm_batch *batch, sf_glm_point point,
                      const double *weights, sf_workspace *space, sf_family_rows *weighed);

#endif
