/* Scores of a finished model of any kind, from its margins. `chosen` has a bit for each metric, as
 * the setting `metrics` in the job file's `section` gives them. */
#ifndef SF_MODEL_METRICS_H
#define SF_MODEL_METRICS_H

#include "kernels/kernels.h"
#include "model/objective.h"
#include "model/observations.h"
#include "store/record.h"

/* Some rows, and what their margins mean. */
typedef struct {
    const sf_observations *observations;
    sf_response response;
    const sf_kernels *kernels;
} sf_metric_input;

/* The name at `index`, or null past the last. */
const char *sf_metric_name(size_t index);

/* Not collective. Refuses any that the objective cannot have. */
sf_status sf_metrics_check_objective(const char *section, unsigned chosen,
                                     const sf_objective *objective, sf_error *error);

/* Collective. Refuses any that these validation rows cannot give. */
sf_status sf_metrics_check_validation(const char *section, unsigned chosen,
                                      const sf_metric_input *input, sf_error *error);

/* Not collective. The memory that they take for a while, to score so many rows. */
double sf_metrics_bytes(unsigned chosen, double rows);

/* Collective. Writes the objective's own metric and the chosen ones, each under its name after
 * `prefix`. The margins are lost. */
void sf_metrics_score(unsigned chosen, const sf_metric_input *input, const char *prefix,
                      sf_record *group);

#endif
