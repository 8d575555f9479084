/* Leaf values for the losses that have no useful hessian, from the residuals on all ranks.
 *
 * A leaf gets the exact weighted quantile of its residuals; where that is an interval, its middle.
 * For `huber` it gets their median and one step of Friedman's from there. */
#ifndef SF_TREES_GROW_REFIT_H
#define SF_TREES_GROW_REFIT_H

#include "trees/grow/backend.h"

/* The memory that it takes for a while. */
enum { SF_REFIT_ROW_BYTES = 6 };

/* Collective. Sets the values of the leaves. `weight` is that of all training rows. */
void sf_refit_leaves(const sf_shards *shards, sf_wide weight, size_t output, sf_row_sample sample,
                     sf_tree *tree);

/* Not collective. Then gives each split the mean of its leaves, restores the order that
 * `directions`, [features], demand, and applies the learning rate. */
void sf_refit_finish(sf_tree *tree, double learning_rate, const double *directions);

#endif
