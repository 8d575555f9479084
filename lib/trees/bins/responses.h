/* What the statistics of a level measure: for each objective, some responses of a row, whose means
 * over a level say what that level does to the margins. */
#ifndef SF_TREES_BINS_RESPONSES_H
#define SF_TREES_BINS_RESPONSES_H

#include "trees/bins/backfit.h"

typedef struct {
    size_t count;
    bool has_spread;  /* each also gives a statistic of its distance from the level's mean */
    bool is_additive; /* other features add to them, and do not multiply them */
} sf_response_plan;

/* Not collective. */
sf_response_plan sf_responses_plan(const sf_objective *objective, size_t outputs);

/* Not collective. The columns that a crowded feature gets. */
static inline size_t sf_level_statistics_count(const sf_objective *objective, size_t outputs)
{
    const sf_response_plan plan = sf_responses_plan(objective, outputs);
    return plan.count * (plan.has_spread ? 2 : 1);
}

/* Collective. Sets the rows' weights, and their residuals to the response of that `index`. The
 * model has its base margins. */
void sf_responses_measure(const sf_shards *shards, size_t index, const sf_backfit_rows *rows);

#endif
