/* The quantiles of one group whose rows lie in memory, with the bits that a selector would give.
 * Not collective. */
#ifndef SF_QUANTILES_GROUPED_IN_MEMORY_H
#define SF_QUANTILES_GROUPED_IN_MEMORY_H

#include "quantiles/grouped/problem.h"

/* One thread's room to work in. */
typedef struct sf_quantile_workspace sf_quantile_workspace;

/* For groups of at most so many rows. It borrows the problem. */
sf_quantile_workspace *sf_quantile_workspace_create(const sf_quantile_problem *problem,
                                                    size_t most_rows);
void sf_quantile_workspace_destroy(sf_quantile_workspace *self);

/* `rows` is [count][columns], and `quantiles` [columns][probabilities]. */
void sf_quantiles_in_memory(sf_quantile_workspace *self, const double *rows, size_t count,
                            double *quantiles);

#endif
