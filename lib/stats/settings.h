/* The section [stats] of a job file. */
#ifndef SF_STATS_SETTINGS_H
#define SF_STATS_SETTINGS_H

#include "stage/setting.h"

typedef struct {
    bool weighted; /* a row of weight w counts as w rows */
} sf_stats_settings;

extern const sf_setting_table sf_stats_section;

#endif
