/* The section [histograms], whose keys are the histograms' names. */
#ifndef SF_HISTOGRAMS_SETTINGS_H
#define SF_HISTOGRAMS_SETTINGS_H

#include "histograms/definition.h"
#include "stage/setting.h"

enum { SF_MAX_HISTOGRAMS = 10000 };

/* Of all histograms together, with their flow bins. */
enum { SF_MAX_HISTOGRAM_CELLS = 1 << 27 };

typedef struct {
    sf_histogram_definition *items; /* by name, so that their order makes no other job */
    size_t count;
} sf_histogram_settings;

extern const sf_setting_table sf_histograms_section;

#endif
