#include "trees/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/log.h"
#include "core/memory.h"
#include "model/auc.h"

static void measure_loss(const void *context, const sf_shard *shard, double *sums)
{
    const sf_shards *shards = context;
    const sf_scored_rows rows = sf_shard_scored(shard, shards->model);
    *sums = shards->context->kernels->evaluate(&rows, NULL, NULL, NULL);
}

static double own_metric(const sf_shards *shards, sf_use use, sf_wide weight)
{
    sf_wide loss;
    sf_shards_sum(shards, use, measure_loss, shards, &loss, 1);
    return sf_objective_score(shards->model->objective, loss, weight);
}

/* Puts each row's responses in place of its margins. A class's probability takes all of them, so it
 * is found once, and for no more memory. The metrics below read the responses. */
static void respond_in_place(const sf_shards *shards, sf_use use)
{
    const sf_shard_list *list = &shards->lists[use];
#pragma omp parallel for num_threads(shards->context->team->threads)
    for (size_t s = 0; s < list->count; s++) {
        const sf_shard *shard = &list->items[s];
        double responses[SF_MAX_CLASSES];
        for (size_t r = 0; r < shard->count; r++) {
            sf_boosted_model_respond(shards->model, shard->margins + r, shard->stride, 1,
                                     responses);
            for (size_t k = 0; k < shards->model->outputs; k++)
                shard->margins[k * shard->stride + r] = responses[k];
        }
    }
}

static double response_of(const sf_shard *shard, size_t output, size_t r)
{
    return shard->margins[output * shard->stride + r];
}

typedef double row_score(const sf_shard *shard, size_t outputs, size_t r);

static double absolute_error(const sf_shard *shard, size_t outputs, size_t r)
{
    (void)outputs;
    return fabs(response_of(shard, 0, r) - shard->targets[r]);
}

static double squared_error(const sf_shard *shard, size_t outputs, size_t r)
{
    const double distance = absolute_error(shard, outputs, r);
    return distance * distance;
}

/* Of classes that are equally likely, the first is predicted. */
static double wrong_class(const sf_shard *shard, size_t outputs, size_t r)
{
    size_t likeliest = outputs == 1 && response_of(shard, 0, r) > 0.5;
    for (size_t k = 1; k < outputs; k++)
        if (response_of(shard, k, r) > response_of(shard, likeliest, r)) likeliest = k;
    return (double)likeliest != shard->targets[r];
}

typedef struct {
    row_score *score;
    size_t outputs;
} scoring;

static void measure_scores(const void *context, const sf_shard *shard, double *sums)
{
    const scoring *how = context;
    for (size_t r = 0; r < shard->count; r++)
        *sums += sf_shard_weight(shard, r) * how->score(shard, how->outputs, r);
}

static sf_wide total_of(const sf_shards *shards, sf_use use, row_score *score)
{
    sf_wide total;
    sf_shards_sum(shards, use, measure_scores, &(scoring){score, shards->model->outputs}, &total,
                  1);
    return total;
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

/* Of one class against the rest. No row's weight is rounded away. */
static double class_auc(const sf_shards *shards, sf_use use, double weight_scale, size_t output,
                        size_t class)
{
    const sf_shard_list *list = &shards->lists[use];
    const size_t count = sf_shard_list_rows(list);
    sf_ranked_row *rows = sf_alloc(count, sizeof *rows), *next = rows;
    for (size_t s = 0; s < list->count; s++) {
        const sf_shard *shard = &list->items[s];
        for (size_t r = 0; r < shard->count; r++, next++) {
            next->key = sf_key_of(response_of(shard, output, r));
            next->weights[shard->targets[r] == (double)class] =
                sf_shard_fixed_weight(shard, r, weight_scale);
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

enum { RMSE, MAE, LOGLOSS, ERROR_RATE, AUC };

/* `logloss` is the own metric of every objective that can have it. */
static const struct {
    const char *name;
    bool needs_classes;
    double (*compute)(const sf_shards *shards, sf_use use, sf_wide weight);
} metrics[] = {
    [RMSE] = {"rmse", false, rmse},      [MAE] = {"mae", false, mae},
    [LOGLOSS] = {"logloss", true, NULL}, [ERROR_RATE] = {"error", true, error_rate},
    [AUC] = {"auc", true, auc},
};

const char *sf_metric_name(size_t index)
{
    return index < SF_COUNT(metrics) ? metrics[index].name : NULL;
}

sf_status sf_metrics_check(unsigned chosen, const sf_objective *objective, sf_error *error)
{
    for (size_t i = 0; !error->status && i < SF_COUNT(metrics); i++) {
        if (!(chosen >> i & 1)) continue;
        if (metrics[i].needs_classes && !sf_objective_has_classes(objective))
            sf_fail(error, SF_INVALID,
                    "[trees] metrics has %s, which is for classes, and the objective is %s; for a "
                    "target of two classes, such as 0 and 1, set [trees] objective = logistic, or "
                    "softmax for more; otherwise remove it",
                    metrics[i].name, objective->name);
        else if (!metrics[i].needs_classes && objective->target == SF_CLASSES)
            sf_fail(error, SF_INVALID,
                    "[trees] metrics has %s, which is for numbers, and the objective is %s; remove "
                    "it",
                    metrics[i].name, objective->name);
    }
    return error->status;
}

sf_status sf_metrics_check_rows(const sf_shards *shards, unsigned chosen, sf_error *error)
{
    if (!(chosen >> AUC & 1) || !shards->context->has_validation) return SF_OK;
    const size_t classes = sf_max(shards->model->outputs, 2);
    sf_wide *weights = sf_alloc(classes, sizeof *weights);
    sf_shards_weigh_classes(shards, SF_HELD_OUT, classes, weights);
    size_t present = 0;
    for (size_t k = 0; k < classes; k++) present += sf_wide_value(weights[k]) > 0;
    free(weights);
    if (present < 2)
        return sf_fail(error, SF_INVALID,
                       "[trees] metrics has auc, which compares rows of different classes, and all "
                       "validation rows are of one class; choose other rows, or remove it");
    if (present < classes)
        sf_log("warning: the validation rows have %zu of the %zu classes, and auc is the mean over "
               "those",
               present, classes);
    return SF_OK;
}

double sf_metrics_bytes(unsigned chosen, double rows)
{
    return chosen >> AUC & 1 ? SF_AUC_ROW_BYTES * rows : 0;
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
    if (chosen) respond_in_place(shards, use);
    for (size_t i = 0; i < SF_COUNT(metrics); i++)
        if (chosen >> i & 1 && strcmp(metrics[i].name, own) != 0)
            put_score(group, prefix, metrics[i].name, metrics[i].compute(shards, use, weight));
}
