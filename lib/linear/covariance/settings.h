/* The section [covariance] of a job file. */
#ifndef SF_LINEAR_COVARIANCE_SETTINGS_H
#define SF_LINEAR_COVARIANCE_SETTINGS_H

#include "stage/setting.h"

typedef struct {
    int64_t components;
    bool standardize, weighted;
} sf_covariance_settings;

extern const sf_setting_table sf_covariance_section;

#endif
