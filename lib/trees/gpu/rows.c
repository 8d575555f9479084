/* The GPU back end, and what it does to rows. */
#include "trees/gpu/state.h"

#include <stdlib.h>

#include "core/memory.h"

static void destroy(sf_backend *backend)
{
    sf_gpu_backend *self = (sf_gpu_backend *)backend;
    for (size_t i = 0; i < SF_GPU_ARRAY_COUNT; i++) sf_queue_free(self->queue, &self->arrays[i]);
    sf_queue_free(self->queue, &self->exchange);
    free(self->shard_sums);
    free(self->search_tasks);
    free(self->row_tasks);
    free(self->spans);
    free(self);
}

static void launch_losses(const sf_gpu_backend *self)
{
    const sf_gpu_extent *extent = &self->extent;
    const sf_card_buffer *arrays = self->arrays;
    const sf_boosted_model *model = self->shards->model;
    const sf_evaluate_call call = {.parameter = model->parameter,
                                   .loss = model->objective->loss,
                                   .outputs = (uint32_t)extent->outputs,
                                   .rows = (uint32_t)extent->rows,
                                   .training_rows = (uint32_t)extent->training_rows,
                                   .has_weights = extent->has_weights,
                                   .shards = (uint32_t)extent->shards};
    const sf_launch losses = {
        SF_GPU_EVALUATE,
        self->runs,
        &call,
        sizeof call,
        {arrays[SF_GPU_RUNS], arrays[SF_GPU_MARGINS], arrays[SF_GPU_TARGETS],
         arrays[SF_GPU_WEIGHTS], arrays[SF_GPU_SCALES], arrays[SF_GPU_GRADIENTS],
         arrays[SF_GPU_RUN_SUMS], arrays[SF_GPU_ALPHAS]},
        .traffic = arrays[SF_GPU_MARGINS].bytes + arrays[SF_GPU_TARGETS].bytes +
                   arrays[SF_GPU_WEIGHTS].bytes + arrays[SF_GPU_GRADIENTS].bytes};
    const sf_launch sums = {
        SF_GPU_SUM_SHARDS,
        sf_pieces_in(extent->shards * extent->outputs, SF_GROUP_ITEMS),
        &call,
        sizeof call,
        {arrays[SF_GPU_FIRST_RUNS], arrays[SF_GPU_RUN_SUMS], arrays[SF_GPU_SHARD_SUMS]},
        .traffic = arrays[SF_GPU_RUN_SUMS].bytes + arrays[SF_GPU_SHARD_SUMS].bytes};
    sf_queue_launch(self->queue, &losses);
    sf_queue_launch(self->queue, &sums);
}

static void evaluate(sf_backend *backend, const sf_scale *scales, sf_summary *sums)
{
    const sf_gpu_backend *self = (sf_gpu_backend *)backend;
    const size_t outputs = self->extent.outputs;
    sf_queue_write(self->queue, self->arrays[SF_GPU_SCALES], 0, scales, outputs * sizeof *scales);
    const double *alphas = self->shards->model->alphas;
    if (alphas)
        sf_queue_write(self->queue, self->arrays[SF_GPU_ALPHAS], 0, alphas,
                       outputs * sizeof *alphas);
    launch_losses(self);
    sf_queue_read(self->queue, self->arrays[SF_GPU_SHARD_SUMS], 0, self->shard_sums,
                  self->extent.shards * outputs * sizeof *self->shard_sums);
    sf_queue_finish(self->queue);

    const sf_loss_sums *shard = self->shard_sums;
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++) {
        for (size_t s = 0; s < self->shards->lists[use].count; s++, shard += outputs) {
            sf_sums_add(&sums->lanes->sums, use, shard->loss);
            for (size_t k = 0; use == SF_TRAINING && k < outputs; k++)
                sf_evaluation_note(sums->lanes, k, shard[k].sizes);
        }
    }
}

static void survey(sf_backend *backend, size_t output, sf_gradient_sample sample, int64_t *counts)
{
    const sf_gpu_backend *self = (sf_gpu_backend *)backend;
    const sf_card_buffer *arrays = self->arrays;
    const sf_survey_call call = {.sample = sample,
                                 .output = (uint32_t)output,
                                 .training_rows = (uint32_t)self->extent.training_rows,
                                 .has_draws = self->extent.has_draws};
    const sf_launch launch = {SF_GPU_SURVEY_ROWS,
                              self->training_runs,
                              &call,
                              sizeof call,
                              {arrays[SF_GPU_RUNS], arrays[SF_GPU_GRADIENTS], arrays[SF_GPU_DRAWS],
                               arrays[SF_GPU_SIZE_COUNTS]},
                              .traffic = arrays[SF_GPU_RUNS].bytes + arrays[SF_GPU_DRAWS].bytes};
    uint32_t own[SF_SIZE_CLASSES];
    sf_queue_zero(self->queue, arrays[SF_GPU_SIZE_COUNTS], sizeof own);
    sf_queue_launch(self->queue, &launch);
    sf_queue_read(self->queue, arrays[SF_GPU_SIZE_COUNTS], 0, own, sizeof own);
    sf_queue_finish(self->queue);
    for (size_t c = 0; c < SF_SIZE_CLASSES; c++) counts[c] += own[c];
}

static void begin_tree(sf_backend *backend, const sf_tree_plan *plan)
{
    sf_gpu_backend *self = (sf_gpu_backend *)backend;
    const sf_card_buffer *arrays = self->arrays;
    const size_t rows = self->extent.training_rows;
    const sf_enter_call call = {.scale = plan->scale,
                                .sample = plan->sample,
                                .by_gradient = plan->by_gradient,
                                .output = (uint32_t)plan->output,
                                .training_rows = (uint32_t)rows,
                                .runs = (uint32_t)self->training_runs,
                                .encoding = sf_gpu_encoding(plan),
                                .has_draws = self->extent.has_draws};
    const sf_launch launch = {
        SF_GPU_ENTER_ROWS,
        sf_pieces_in(self->training_runs, SF_ITEM_ROWS),
        &call,
        sizeof call,
        {arrays[SF_GPU_RUNS], arrays[SF_GPU_GRADIENTS], arrays[SF_GPU_FIXED],
         arrays[SF_GPU_ROW_TASKS], arrays[SF_GPU_ENTRIES], arrays[SF_GPU_DRAWS]},
        .traffic = rows * (sizeof(sf_gradient) + sf_gpu_fixed_bytes(plan) + sizeof(uint32_t))};
    sf_row_task *task = self->row_tasks;
    *task = (sf_row_task){.count = (uint32_t)rows};
    self->tree = plan;
    sf_queue_write(self->queue, arrays[SF_GPU_WANTED], 0, plan->features, self->extent.features);
    sf_queue_write(self->queue, arrays[SF_GPU_ROW_TASKS], 0, task, sizeof *task);
    sf_queue_launch(self->queue, &launch);
    sf_queue_read(self->queue, arrays[SF_GPU_ROW_TASKS], 0, task, sizeof *task);
    sf_queue_finish(self->queue);
    self->spans[0] = (sf_gpu_span){.count = task->placed[0]};
}

static void divide(sf_backend *backend, const sf_division *divisions, size_t count,
                   int64_t *left_excess)
{
    const sf_gpu_backend *self = (sf_gpu_backend *)backend;
    const sf_card_buffer *arrays = self->arrays;
    sf_row_task *tasks = self->row_tasks;
    size_t pieces = 0, rows = 0;
    for (size_t i = 0; i < count; i++) {
        sf_gpu_span *span = &self->spans[divisions[i].slot];
        tasks[i] = (sf_row_task){.first_piece = (uint32_t)pieces,
                                 .count = span->count,
                                 .from = sf_gpu_place(self, *span),
                                 .feature = (uint32_t)divisions[i].feature,
                                 .goes_left = divisions[i].goes_left};
        span->half = !span->half;
        tasks[i].to = sf_gpu_place(self, *span);
        pieces += sf_pieces_in(span->count, SF_GROUP_ROWS);
        rows += span->count;
    }
    const sf_divide_call call = {(uint32_t)count, (uint32_t)sf_gpu_row_bytes(&self->extent)};
    const sf_launch launch = {
        SF_GPU_DIVIDE_ROWS,
        pieces,
        &call,
        sizeof call,
        {arrays[SF_GPU_BINS], arrays[SF_GPU_ROW_TASKS], arrays[SF_GPU_ENTRIES]},
        .traffic = rows * (2 * sizeof(uint32_t) + 1)};
    sf_queue_write(self->queue, arrays[SF_GPU_ROW_TASKS], 0, tasks, count * sizeof *tasks);
    sf_queue_launch(self->queue, &launch);
    sf_queue_read(self->queue, arrays[SF_GPU_ROW_TASKS], 0, tasks, count * sizeof *tasks);
    sf_queue_finish(self->queue);

    for (size_t i = 0; i < count; i++) {
        const uint32_t *placed = tasks[i].placed;
        sf_gpu_span *left = &self->spans[divisions[i].slot];
        left->count = placed[0];
        self->spans[divisions[i].right_slot] =
            (sf_gpu_span){left->half, left->begin + placed[0], placed[1]};
        left_excess[i] = (int64_t)placed[0] - placed[1];
    }
}

static void add_tree(sf_backend *backend, const sf_tree *tree, size_t output)
{
    sf_gpu_backend *self = (sf_gpu_backend *)backend;
    sf_gpu_reserve_nodes(self, tree->node_count);
    const sf_card_buffer *arrays = self->arrays;
    const size_t rows = self->extent.rows;
    const sf_add_call call = {(uint32_t)rows, (uint32_t)sf_gpu_row_bytes(&self->extent),
                              (uint32_t)output};
    const sf_launch launch = {SF_GPU_ADD_TREE,
                              sf_pieces_in(rows, SF_GROUP_ITEMS),
                              &call,
                              sizeof call,
                              {arrays[SF_GPU_BINS], arrays[SF_GPU_BRANCHES], arrays[SF_GPU_VALUES],
                               arrays[SF_GPU_MARGINS]},
                              .traffic = rows * (tree->depth + 2 * sizeof(double))};
    sf_queue_write(self->queue, arrays[SF_GPU_BRANCHES], 0, tree->branches,
                   tree->node_count * sizeof *tree->branches);
    sf_queue_write(self->queue, arrays[SF_GPU_VALUES], 0, tree->values,
                   tree->node_count * sizeof *tree->values);
    sf_queue_launch(self->queue, &launch);
    sf_queue_finish(self->queue);
    self->margins_are_ahead = true;
}

sf_backend *sf_gpu_backend_create(const sf_gpu *gpu, const sf_shards *shards, sf_backend_plan plan,
                                  sf_error *error)
{
    sf_gpu_backend *self = sf_alloc(1, sizeof *self);
    *self = (sf_gpu_backend){
        .base = {.destroy = destroy,
                 .evaluate = evaluate,
                 .survey = survey,
                 .begin_tree = begin_tree,
                 .divide = divide,
                 .build = sf_gpu_build,
                 .search = sf_gpu_search,
                 .add_tree = add_tree,
                 .fetch_margins = sf_gpu_fetch_margins},
        .plan = plan,
        .shards = shards,
        .gpu = gpu,
        .queue = gpu->queue,
        .spans = sf_alloc(plan.slots, sizeof(sf_gpu_span)),
        .row_tasks = sf_alloc(plan.batch, sizeof(sf_row_task)),
        .search_tasks = sf_alloc(2 * plan.batch, sizeof(sf_search_task)),
    };
    if (sf_gpu_load(self, error)) {
        destroy(&self->base);
        return NULL;
    }
    self->shard_sums = sf_alloc(self->extent.shards * self->extent.outputs, sizeof(sf_loss_sums));
    return &self->base;
}
