#include "model/metrics.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/fixed_point.h"
#include "core/log.h"
#include "core/memory.h"
#include "model/auc.h"

static void measure_loss(const void *context, const sf_observation_block *block, double *sums)
{
    const sf_metric_input *input = context;
    const sf_response response = input->response;
    const sf_scored_rows rows = {response.objective->loss, response.parameter, block->count,
                                 response.outputs,         block->stride,      block->margins,
                                 block->targets,           block->weights,     response.alphas};
    *sums = input->kernels->evaluate(&rows, NULL, NULL, NULL);
}

static double own_metric(const sf_metric_input *input, sf_wide weight)
{
    sf_wide loss;
    sf_observations_sum(input->observations, measure_loss, input, &loss, 1);
    return sf_objective_score(input->response.objective, loss, weight);
}

/* Puts each row's responses in place of its margins. A class's probability takes all of them, so it
 * is found once, and for no more memory. The metrics below read the responses. */
static void respond_in_place(const sf_metric_input *input)
{
    const sf_observations *observations = input->observations;
#pragma omp parallel for num_threads(observations->team->threads)
    for (size_t b = 0; b < observations->block_count; b++) {
        const sf_observation_block *block = &observations->blocks[b];
        double responses[SF_MAX_CLASSES];
        for (size_t r = 0; r < block->count; r++) {
            sf_response_apply(input->response, block->margins + r, block->stride, 1, responses);
            for (size_t k = 0; k < input->response.outputs; k++)
                block->margins[k * block->stride + r] = responses[k];
        }
    }
}

static double response_of(const sf_observation_block *block, size_t output, size_t r)
{
    return block->margins[output * block->stride + r];
}

typedef struct {
    size_t count;
    size_t central; /* the one that stands for a numeric target */
} model_outputs;

/* Of several quantiles, that nearest to the median is central. */
static model_outputs outputs_of(sf_response response)
{
    size_t central = 0;
    for (size_t k = 1; response.alphas && k < response.outputs; k++)
        if (response.alphas[k] + response.alphas[central] < 1) central = k;
    return (model_outputs){response.outputs, central};
}

typedef double row_score(const sf_observation_block *block, model_outputs outputs, size_t r);

static double absolute_error(const sf_observation_block *block, model_outputs outputs, size_t r)
{
    return fabs(response_of(block, outputs.central, r) - block->targets[r]);
}

static double squared_error(const sf_observation_block *block, model_outputs outputs, size_t r)
{
    const double distance = absolute_error(block, outputs, r);
    return distance * distance;
}

/* Of classes that are equally likely, the first is predicted. */
static double wrong_class(const sf_observation_block *block, model_outputs outputs, size_t r)
{
    size_t likeliest = outputs.count == 1 && response_of(block, 0, r) > 0.5;
    for (size_t k = 1; k < outputs.count; k++)
        if (response_of(block, k, r) > response_of(block, likeliest, r)) likeliest = k;
    return (double)likeliest != block->targets[r];
}

typedef struct {
    row_score *score;
    model_outputs outputs;
} row_scorer;

static void measure_scores(const void *context, const sf_observation_block *block, double *sums)
{
    const row_scorer *how = context;
    for (size_t r = 0; r < block->count; r++)
        *sums += sf_observation_weight(block, r) * how->score(block, how->outputs, r);
}

static sf_wide total_of(const sf_metric_input *input, row_score *score)
{
    sf_wide total;
    const row_scorer how = {score, outputs_of(input->response)};
    sf_observations_sum(input->observations, measure_scores, &how, &total, 1);
    return total;
}

static double rmse(const sf_metric_input *input, sf_wide weight)
{
    return sf_wide_root_ratio(total_of(input, squared_error), weight);
}

static double mae(const sf_metric_input *input, sf_wide weight)
{
    return sf_wide_ratio(total_of(input, absolute_error), weight);
}

static double error_rate(const sf_metric_input *input, sf_wide weight)
{
    return sf_wide_ratio(total_of(input, wrong_class), weight);
}

/* Of one class against the rest. No row's weight is rounded away. */
static double class_auc(const sf_metric_input *input, double weight_scale, size_t output,
                        size_t class)
{
    const sf_observations *observations = input->observations;
    const size_t count = sf_observations_own_rows(observations);
    sf_ranked_row *rows = sf_alloc(count, sizeof *rows), *next = rows;
    for (size_t b = 0; b < observations->block_count; b++) {
        const sf_observation_block *block = &observations->blocks[b];
        for (size_t r = 0; r < block->count; r++, next++) {
            next->key = sf_key_of(response_of(block, output, r));
            next->weights[block->targets[r] == (double)class] =
                sf_fixed_point_weight(sf_observation_weight(block, r), weight_scale);
        }
    }
    return sf_auc(observations->team, rows, count);
}

/* With several classes, the mean over those that the rows have. */
static double auc(const sf_metric_input *input, sf_wide weight)
{
    const size_t outputs = input->response.outputs;
    double sum = 0, count = 0;
    for (size_t k = 0; k < outputs; k++) {
        const double area = class_auc(input, sf_fixed_point_scale(weight), k, outputs == 1 ? 1 : k);
        if (!isnan(area)) sum += area, count++;
    }
    return count > 0 ? sum / count : NAN;
}

enum { RMSE, MAE, LOGLOSS, ERROR_RATE, AUC };

/* `logloss` is the own metric of every objective that can have it. */
static const struct {
    const char *name;
    bool needs_classes;
    double (*compute)(const sf_metric_input *input, sf_wide weight);
} metrics[] = {
    [RMSE] = {"rmse", false, rmse},      [MAE] = {"mae", false, mae},
    [LOGLOSS] = {"logloss", true, NULL}, [ERROR_RATE] = {"error", true, error_rate},
    [AUC] = {"auc", true, auc},
};

const char *sf_metric_name(size_t index)
{
    return index < SF_COUNT(metrics) ? metrics[index].name : NULL;
}

sf_status sf_metrics_check_objective(const char *section, unsigned chosen,
                                     const sf_objective *objective, sf_error *error)
{
    for (size_t i = 0; !error->status && i < SF_COUNT(metrics); i++) {
        if (!(chosen >> i & 1)) continue;
        if (metrics[i].needs_classes && !sf_objective_has_classes(objective))
            sf_fail(error, SF_INVALID,
                    "[%s] metrics has %s, which is for classes, and the objective is %s; for a "
                    "target of two classes, such as 0 and 1, set [%s] objective = logistic, or "
                    "softmax for more; otherwise remove it",
                    section, metrics[i].name, objective->name, section);
        else if (!metrics[i].needs_classes && objective->target == SF_CLASSES)
            sf_fail(error, SF_INVALID,
                    "[%s] metrics has %s, which is for numbers, and the objective is %s; remove it",
                    section, metrics[i].name, objective->name);
    }
    return error->status;
}

sf_status sf_metrics_check_validation(const char *section, unsigned chosen,
                                      const sf_metric_input *input, sf_error *error)
{
    if (!(chosen >> AUC & 1)) return SF_OK;
    const size_t classes = sf_max(input->response.outputs, 2);
    sf_wide *weights = sf_alloc(classes, sizeof *weights);
    sf_observations_weigh_classes(input->observations, classes, weights);
    size_t present = 0;
    for (size_t k = 0; k < classes; k++) present += sf_wide_value(weights[k]) > 0;
    free(weights);
    if (present < 2)
        return sf_fail(error, SF_INVALID,
                       "[%s] metrics has auc, which compares rows of different classes, and all "
                       "validation rows are of one class; choose other rows, or remove it",
                       section);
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

void sf_metrics_score(unsigned chosen, const sf_metric_input *input, const char *prefix,
                      sf_record *group)
{
    const char *own = input->response.objective->metric;
    const sf_wide weight = sf_observations_weight(input->observations);
    put_score(group, prefix, own, own_metric(input, weight));
    if (chosen) respond_in_place(input);
    for (size_t i = 0; i < SF_COUNT(metrics); i++) {
        if (!(chosen >> i & 1) || strcmp(metrics[i].name, own) == 0) continue;
        assert(metrics[i].compute);
        put_score(group, prefix, metrics[i].name, metrics[i].compute(input, weight));
    }
}
