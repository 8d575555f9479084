/* /quantiles: exact quantiles and a histogram of each numeric column. */
#ifndef SF_QUANTILES_QUANTILES_H
#define SF_QUANTILES_QUANTILES_H

#include "quantiles/methods.h"
#include "stage/stage.h"

/* Limits columns × probabilities, which the memory follows. */
enum { SF_MAX_QUANTILES = 1 << 20 };

typedef struct {
    sf_numbers probabilities;
    int method;    /* see sf_method_name */
    bool weighted; /* only with SF_METHOD_INVERTED_CDF */
} sf_quantile_settings;

extern const sf_stage_type sf_quantiles_stage;

#endif
