/* The section [quantiles]. */
#ifndef SF_QUANTILES_SETTINGS_H
#define SF_QUANTILES_SETTINGS_H

#include "quantiles/methods.h"
#include "stage/stage.h"

/* Limits columns × probabilities, which the memory follows. */
enum { SF_MAX_QUANTILES = 1 << 20 };

typedef struct {
    sf_numbers probabilities;
    int method;    /* see sf_method_name */
    bool weighted; /* only with SF_METHOD_INVERTED_CDF */
} sf_quantile_settings;

extern const sf_setting_table sf_quantiles_section;

/* A stage's `check`: refuses more quantiles than that. */
sf_status sf_quantiles_check(const sf_context *context, const void *settings, sf_error *error);

#endif
