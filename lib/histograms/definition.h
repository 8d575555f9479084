/* A histogram as a job file defines it, such as "regular(eta, 50, -2.5, 2.5), levels(flavour)". Not
 * collective. */
#ifndef SF_HISTOGRAMS_DEFINITION_H
#define SF_HISTOGRAMS_DEFINITION_H

#include "histograms/axis.h"

typedef struct {
    char *name;
    size_t axis_count;
    sf_axis axes[SF_MAX_HISTOGRAM_AXES];
} sf_histogram_definition;

/* Clear the definition afterwards, whatever the outcome. */
sf_status sf_histogram_definition_parse(const char *name, const char *text,
                                        sf_histogram_definition *definition, sf_error *error);
void sf_histogram_definition_clear(sf_histogram_definition *definition);

/* One text for all ways to write its axes, which parses to the same. The caller frees it. */
char *sf_histogram_definition_spell(const sf_histogram_definition *definition);

#endif
