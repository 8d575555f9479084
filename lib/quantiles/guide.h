/* From a sample of the rows to the classes of a guided pass; see stage/selection/guided.h. */
#ifndef SF_QUANTILES_GUIDE_H
#define SF_QUANTILES_GUIDE_H

#include "stage/selection/selector.h"
#include "stage/stage.h"

/* Collective. Guides the first pass of a selector that has this plan, whose first searches are the
 * histogram's. It does nothing if no sample is worth its cost. `columns` are those
 * of the schema. */
void sf_guide_selector(const sf_context *context, const size_t *columns, sf_selector_plan plan,
                       sf_selector *selector);

#endif
