/* The cuts that a model's splits use. On a wide table most columns have few, and comparing a value
 * with each of those is quicker than a search among all. Nothing here is collective. */
#ifndef SF_MODEL_TREES_USED_CUTS_H
#define SF_MODEL_TREES_USED_CUTS_H

#include "model/trees/boosted.h"

/* [columns], for the caller to free. The count is SF_NOT_FOUND where they are too many. */
sf_few_cuts *sf_used_cuts_find(const sf_boosted_model *model);

/* Like sf_binning_apply, but a value may get a lower bin that no split tells from its own. */
void sf_used_cuts_apply(const sf_few_cuts *used, const sf_binning *binning,
                        const sf_kernels *kernels, const sf_tile *tile, uint8_t *bins,
                        size_t stride);

#endif
