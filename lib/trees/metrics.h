/* The functions of model/metrics.h, for [trees] metrics and the rows in shards. */
#ifndef SF_TREES_METRICS_H
#define SF_TREES_METRICS_H

#include "model/metrics.h"
#include "trees/shards.h"

/* Not collective. Refuses any of the `chosen` that the objective cannot have. */
sf_status sf_metrics_check(unsigned chosen, const sf_objective *objective, sf_error *error);

/* Collective. Refuses any that the validation rows, if there are such, cannot give. */
sf_status sf_metrics_check_rows(const sf_shards *shards, unsigned chosen, sf_error *error);

/* Collective. Scores the shards of one use at their present margins, which are lost. */
void sf_metrics_write(const sf_shards *shards, sf_use use, unsigned chosen, const char *prefix,
                      sf_record *group);

#endif
