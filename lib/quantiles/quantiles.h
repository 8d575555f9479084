/* /quantiles: exact quantiles of the numeric columns. */
#ifndef SF_QUANTILES_QUANTILES_H
#define SF_QUANTILES_QUANTILES_H

#include "stage/stage.h"

enum { SF_MAX_PROBABILITIES = 1000 };

typedef enum { SF_METHOD_LINEAR } sf_quantile_method;

typedef struct {
    sf_numbers probabilities;
    int method; /* an sf_quantile_method */
} sf_quantile_settings;

extern const sf_stage_type sf_quantiles_stage;

#endif
