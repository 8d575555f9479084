#include "trees/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "trees/auc.h"

/* Of one row, from its responses. */
typedef double row_score(const double *responses, size_t outputs, double target);

static double squared_error(const double *responses, size_t outputs, double target)
{
    (void)outputs;
    return (*responses - target) * (*responses - target);
}

static double absolute_error(const double *responses, size_t outputs, double target)
{
    (void)outputs;
    return fabs(*responses - target);
}

/* Of classes that are equally likely, the first is predicted. */
static double wrong_class(const double *responses, size_t outputs, double target)
{
    size_t likeliest = outputs == 1 && *responses > 0.5;
    for (size_t k = 1; k < outputs; k++)
        if (responses[k] > responses[likeliest]) likeliest = k;
    return (double)likeliest != target;
}

typedef struct {
    const sf_shards *shards;
    row_score *score; /* or null for the objective's loss */
} scoring;

static void measure(const void *context, const sf_shard *shard, double *sums)
{
    const scoring *how = context;
    const sf_boosted_model *model = how->shards->model;
    if (!how->score) {
        const sf_scored_rows rows = sf_shard_scored(shard, model);
        *sums = how->shards->context->kernels->evaluate(&rows, NULL, NULL, NULL);
    }
    double responses[SF_MAX_CLASSES];
    for (size_t r = 0; how->score && r < shard->count; r++) {
        sf_boosted_model_respond(model, shard->margins + r, shard->stride, 1, responses);
        *sums +=
            sf_shard_weight(shard, r) * how->score(responses, model->outputs, shard->targets[r]);
    }
}

static sf_wide total_of(const sf_shards *shards, sf_use use, row_score *score)
{
    sf_wide total;
    sf_shards_sum(shards, use, measure, &(scoring){shards, score}, &total, 1);
    return total;
}

static double own_metric(const sf_shards *shards, sf_use use, sf_wide weight)
{
    return sf_objective_score(shards->model->objective, total_of(shards, use, NULL), weight);
}

static double rmse(const sf_shards *shards, sf_use use, sf_wide weight)
{
    return sf_wide_root_ratio(total_of(shards, use, squared_error), weight);
}

static double mae(const sf_shards *shards, sf_use use, sf_wide weight)
{
    return sf_wide_ratio(total_of(shards, use, absolute_error), weight);
}

static double error_rate(const sf_shards *shards, sf_use use, sf_wide weight)
{
    return sf_wide_ratio(total_of(shards, use, wrong_class), weight);
}

/* Of one class against the rest. */
static double class_auc(const sf_shards *shards, sf_use use, double weight_scale, size_t output,
                        size_t class)
{
    const sf_shard_list *list = &shards->lists[use];
    size_t count = 0;
    for (size_t s = 0; s < list->count; s++) count += list->items[s].count;
    sf_ranked_row *rows = sf_alloc(count, sizeof *rows), *next = rows;
    double responses[SF_MAX_CLASSES];
    for (size_t s = 0; s < list->count; s++) {
        const sf_shard *shard = &list->items[s];
        for (size_t r = 0; r < shard->count; r++, next++) {
            sf_boosted_model_respond(shards->model, shard->margins + r, shard->stride, 1,
                                     responses);
            next->key = sf_key_of(responses[output]);
            next->weights[shard->targets[r] == (double)class] =
                (int64_t)(sf_shard_weight(shard, r) * weight_scale);
        }
    }
    return sf_auc(shards->context->team, rows, count);
}

/* With several classes, the mean over those that the rows have. */
static double auc(const sf_shards *shards, sf_use use, sf_wide weight)
{
    const size_t outputs = shards->model->outputs;
    double sum = 0, count = 0;
    for (size_t k = 0; k < outputs; k++) {
        const double area =
            class_auc(shards, use, sf_fixed_point_scale(weight), k, outputs == 1 ? 1 : k);
        if (!isnan(area)) sum += area, count++;
    }
    return count > 0 ? sum / count : NAN;
}

static const struct {
    const char *name;
    bool needs_classes;
    double (*compute)(const sf_shards *shards, sf_use use, sf_wide weight);
} metrics[] = {
    {"rmse", false, rmse},       {"mae", false, mae}, {"logloss", true, own_metric},
    {"error", true, error_rate}, {"auc", true, auc},
};

const char *sf_metric_name(size_t index)
{
    return index < SF_COUNT(metrics) ? metrics[index].name : NULL;
}

sf_status sf_metrics_check(unsigned chosen, const sf_objective *objective, sf_error *error)
{
    for (size_t i = 0; i < SF_COUNT(metrics); i++) {
        const bool suits = metrics[i].needs_classes ? sf_objective_has_classes(objective)
                                                    : objective->target != SF_CLASSES;
        if (chosen >> i & 1 && !suits)
            return sf_fail(
                error, SF_INVALID,
                "[trees] metrics has %s, which is for %s, and the objective is %s; remove it",
                metrics[i].name, metrics[i].needs_classes ? "classes" : "numbers", objective->name);
    }
    return SF_OK;
}

static void put_score(sf_record *group, const char *prefix, const char *name, double score)
{
    char *path = sf_format("%s%s", prefix, name);
    sf_record_put_double(group, path, score);
    free(path);
}

void sf_metrics_write(const sf_shards *shards, sf_use use, unsigned chosen, const char *prefix,
                      sf_record *group)
{
    const char *own = shards->model->objective->metric;
    const sf_wide weight = sf_shards_weight(shards, use);
    put_score(group, prefix, own, own_metric(shards, use, weight));
    for (size_t i = 0; i < SF_COUNT(metrics); i++)
        if (chosen >> i & 1 && strcmp(metrics[i].name, own) != 0)
            put_score(group, prefix, metrics[i].name, metrics[i].compute(shards, use, weight));
}
