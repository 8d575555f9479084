#include "trees/bins/responses.h"

#include <stdlib.h>

#include "core/fixed_point.h"
#include "core/memory.h"
#include "kernels/losses.h"
#include "stage/selection/grouped.h"

/* Beyond so many, classes share responses, and one more response tells those that share apart. */
enum { CLASS_RESPONSES = SF_MAX_LEVEL_STATISTICS - 1 };

sf_response_plan sf_responses_plan(const sf_objective *objective, size_t outputs)
{
    return (sf_response_plan){
        .count = objective->target == SF_CLASSES ? sf_min(outputs, CLASS_RESPONSES + 1) : 1,
        .has_spread = objective->loss == SF_LOSS_QUANTILE || objective->loss == SF_LOSS_GAUSSIAN,
        .is_additive = objective->target != SF_COUNTS};
}

static double class_response(size_t class, size_t index)
{
    const size_t remainder = class % CLASS_RESPONSES, quotient = class / CLASS_RESPONSES;
    return index < CLASS_RESPONSES ? remainder == index : (double)quotient;
}

/* `margin` is the row's first, before any tree. */
static double response_of(const sf_objective *objective, size_t index, double target, double margin)
{
    switch (objective->target) {
    case SF_CLASSES: return class_response((size_t)target, index);
    case SF_TWO_CLASSES: return target - sf_sigmoid(margin);
    case SF_COUNTS: return target * sf_exp(-sf_log_mean(margin));
    case SF_POSITIVE_NUMBERS: return sf_log_target(target) - margin;
    default: return target - margin;
    }
}

/* Collective. */
static double response_quantile(const sf_shards *shards, const sf_backfit_rows *rows, double share)
{
    const sf_shard_list *list = rows->shards;
    double *zeros = sf_alloc(SF_MAX_BLOCK_ROWS, sizeof *zeros);
    sf_grouped_block *blocks = sf_alloc(list->count, sizeof *blocks);
    for (size_t s = 0; s < list->count; s++) {
        const size_t count = list->items[s].count;
        blocks[s] = (sf_grouped_block){.targets = rows->residuals + rows->starts[s],
                                       .margins = zeros,
                                       .weights = list->items[s].weights,
                                       .groups = sf_alloc(count, sizeof(uint32_t)),
                                       .rows = sf_alloc(count, sizeof(uint16_t)),
                                       .count = count};
        for (size_t r = 0; r < count; r++) blocks[s].rows[r] = (uint16_t)r;
    }
    const sf_wide weight = sf_observations_weight(&shards->observations[SF_TRAINING]);
    const sf_grouped_rows grouped = {rows->team, blocks, list->count, 1,
                                     sf_fixed_point_scale(weight)};
    sf_group_quantile quantile;
    sf_select_in_groups(&grouped, share, &quantile);
    for (size_t s = 0; s < list->count; s++) {
        free(blocks[s].groups);
        free(blocks[s].rows);
    }
    free(blocks);
    free(zeros);
    return quantile.value;
}

/* Collective. An objective that outliers cannot sway needs statistics that they cannot drown. */
static void clip_outliers(const sf_shards *shards, const sf_backfit_rows *rows)
{
    const double low = response_quantile(shards, rows, 0.05);
    const double high = response_quantile(shards, rows, 0.95);
    for (size_t i = 0; high > low && i < rows->starts[rows->shards->count]; i++)
        rows->residuals[i] = sf_clamp(rows->residuals[i], low - (high - low), high + (high - low));
}

void sf_responses_measure(const sf_shards *shards, size_t index, const sf_backfit_rows *rows)
{
    const sf_boosted_model *model = shards->model;
    const bool has_exposure = model->objective->target == SF_COUNTS && model->offset;
#pragma omp parallel for num_threads(rows->team->threads)
    for (size_t s = 0; s < rows->shards->count; s++) {
        const sf_shard *shard = &rows->shards->items[s];
        for (size_t r = 0, i = rows->starts[s]; r < shard->count; r++, i++) {
            const double margin = *model->base_margins + (shard->offsets ? shard->offsets[r] : 0);
            rows->residuals[i] = response_of(model->objective, index, shard->targets[r], margin);
            rows->weights[i] = (shard->weights ? shard->weights[r] : 1) *
                               (has_exposure ? sf_exp(sf_log_mean(margin)) : 1);
        }
    }
    if (sf_objective_refits(model->objective)) clip_outliers(shards, rows);
}
