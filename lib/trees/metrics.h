/* Scores of a finished model. */
#ifndef SF_TREES_METRICS_H
#define SF_TREES_METRICS_H

#include "trees/shards.h"

/* The name at `index`, or null past the last. */
const char *sf_metric_name(size_t index);

/* Not collective. Refuses any of the `chosen`, a bit for each, that the objective cannot have. */
sf_status sf_metrics_check(unsigned chosen, const sf_objective *objective, sf_error *error);

/* Collective. Refuses any that the validation rows cannot give. */
sf_status sf_metrics_check_rows(const sf_shards *shards, unsigned chosen, sf_error *error);

/* Not collective. The memory that they take for a while, to score so many rows. */
double sf_metrics_bytes(unsigned chosen, double rows);

/* Collective. Writes the objective's own metric and the chosen ones, at the shards' present
 * margins, each under its name after `prefix`. The margins of that use are lost. */
void sf_metrics_write(const sf_shards *shards, sf_use use, unsigned chosen, const char *prefix,
                      sf_record *group);

#endif
