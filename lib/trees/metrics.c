#include "trees/metrics.h"

static sf_metric_input input_of(const sf_shards *shards, sf_use use)
{
    return (sf_metric_input){&shards->observations[use], sf_boosted_model_response(shards->model),
                             shards->context->kernels};
}

sf_status sf_metrics_check(unsigned chosen, const sf_objective *objective, sf_error *error)
{
    return sf_metrics_check_objective("trees", chosen, objective, error);
}

sf_status sf_metrics_check_rows(const sf_shards *shards, unsigned chosen, sf_error *error)
{
    if (!shards->context->has_validation) return SF_OK;
    const sf_metric_input input = input_of(shards, SF_HELD_OUT);
    return sf_metrics_check_validation("trees", chosen, &input, error);
}

void sf_metrics_write(const sf_shards *shards, sf_use use, unsigned chosen, const char *prefix,
                      sf_record *group)
{
    const sf_metric_input input = input_of(shards, use);
    sf_metrics_score(chosen, &input, prefix, group);
}
