/* /groups/quantiles: the exact quantiles of each group, with the bits of a job on its rows alone.
 */
#ifndef SF_QUANTILES_GROUPED_GROUPED_H
#define SF_QUANTILES_GROUPED_GROUPED_H

#include "stage/stage.h"

extern const sf_stage_type sf_grouped_quantiles_stage;

#endif
