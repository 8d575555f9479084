/* /quantiles: exact quantiles and a histogram of each numeric column. */
#ifndef SF_QUANTILES_QUANTILES_H
#define SF_QUANTILES_QUANTILES_H

#include "quantiles/settings.h"

extern const sf_stage_type sf_quantiles_stage;

#endif
