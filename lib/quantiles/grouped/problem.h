/* What the two ways to find the quantiles of groups are both asked for. */
#ifndef SF_QUANTILES_GROUPED_PROBLEM_H
#define SF_QUANTILES_GROUPED_PROBLEM_H

#include "quantiles/settings.h"
#include "stage/keyed/shared_array.h"

typedef struct {
    const sf_quantile_settings *settings;
    size_t *columns, column_count; /* in the schema */
    size_t weight;                 /* the place among those of the weights, or SF_NOT_FOUND */
} sf_quantile_problem;

static inline size_t sf_probability_count(const sf_quantile_problem *problem)
{
    return problem->settings->probabilities.count;
}

/* Without weights: where quantile number `index` lies among `count` sorted values. */
static inline double sf_quantile_place(const sf_quantile_problem *problem, size_t index,
                                       double count)
{
    const sf_quantile_settings *settings = problem->settings;
    return sf_method_place((size_t)settings->method, count, settings->probabilities.items[index]);
}

/* Of one group's results. */
static inline sf_row_form sf_quantile_form(const sf_quantile_problem *problem)
{
    return (sf_row_form){
        "values", SF_DOUBLES, 2, {problem->column_count, sf_probability_count(problem)}};
}

/* The refusal when a pass does not find the rows that an earlier one counted. */
static inline sf_status sf_refuse_changed_rows(sf_error *error)
{
    return sf_fail(error, SF_INVALID,
                   "the input changed while the job ran; start over with --fresh");
}

#endif
