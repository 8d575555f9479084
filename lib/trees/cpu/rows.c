/* The CPU back end, and what it does shard by shard. */
#include "trees/cpu/cpu.h"

#include <stdlib.h>

#include "core/memory.h"

static void destroy(sf_backend *backend)
{
    sf_cpu *self = (sf_cpu *)backend;
    for (size_t thread = 0; thread < self->threads; thread++) {
        sf_arena_clear(&self->scratches[thread]->arena);
        free(self->scratches[thread]);
    }
    for (size_t i = 0; i < SF_LOCK_COUNT; i++) omp_destroy_lock(&self->locks[i]);
    sf_arena_clear(&self->arena);
    free(self->slabs.items);
    free(self->progress);
    free(self->tasks);
    free(self->scratches);
    free(self->candidates);
    free(self->stores);
    free(self->built);
    free(self->spans);
    free(self->states);
    free(self);
}

static void evaluate(sf_backend *backend, const sf_scale *scales, sf_summary *sums)
{
    const sf_cpu *self = (sf_cpu *)backend;
    const sf_boosted_model *model = self->shards->model;
#pragma omp parallel num_threads(self->threads)
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++) {
        const sf_shard_list *list = &self->shards->lists[use];
        sf_tally *lane = &sums->lanes[omp_get_thread_num()];
        sf_gradient_sizes *sizes = sf_cpu_scratch_of(self)->sizes;
#pragma omp for schedule(guided) nowait
        for (size_t s = 0; s < list->count; s++) {
            const sf_scored_rows rows = sf_shard_scored(&list->items[s], model);
            sf_gradient *gradients = use == SF_TRAINING ? self->states[s].gradients : NULL;
            sf_sums_add(&lane->sums, use, self->kernels->evaluate(&rows, scales, gradients, sizes));
            for (size_t k = 0; gradients && k < model->outputs; k++)
                sf_evaluation_note(lane, k, sizes[k]);
        }
    }
}

static size_t keep_sample(sf_row_sample sample, const sf_shard *shard, sf_entry *entries)
{
    if (sample.share == 1) return shard->count;
    size_t kept = 0;
    for (size_t r = 0; r < shard->count; r++) {
        entries[kept] = entries[r];
        kept += sf_shard_samples(shard, sample, r);
    }
    return kept;
}

static void begin_tree(sf_backend *backend, const sf_tree_plan *plan)
{
    sf_cpu *self = (sf_cpu *)backend;
    self->tree = plan;
    self->g_shift = plan->packed ? SF_PACKED_G_SHIFT : plan->counted ? SF_COUNTED_G_SHIFT : 0;
#pragma omp parallel for num_threads(self->threads) schedule(guided)
    for (size_t s = 0; s < self->shard_count; s++) {
        const sf_shard *shard = &self->training[s];
        const sf_shard_state *state = &self->states[s];
        const sf_gradient *gradients = state->gradients + plan->output * shard->stride;
        if (plan->counted)
            self->kernels->enter_counted(gradients, shard->count, plan->scale.g, state->entries);
        else
            self->kernels->enter_rows(gradients, shard->count,
                                      plan->packed ? plan->scale : (sf_scale){0}, state->entries);
        sf_cpu_spans(self, 0)[s] =
            (sf_span){0, (uint16_t)keep_sample(plan->sample, shard, state->entries)};
    }
}

size_t sf_cpu_slot_rows(const sf_cpu *self, size_t slot)
{
    const sf_span *spans = sf_cpu_spans(self, slot);
    size_t rows = 0;
    for (size_t s = 0; s < self->shard_count; s++) rows += sf_span_rows(spans[s]);
    return rows;
}

static void divide(sf_backend *backend, const sf_division *divisions, size_t count,
                   int64_t *left_excess)
{
    const sf_cpu *self = (sf_cpu *)backend;
#pragma omp parallel for num_threads(self->threads) schedule(guided)
    for (size_t s = 0; s < self->shard_count; s++) {
        const sf_shard *shard = &self->training[s];
        for (const sf_division *division = divisions; division < divisions + count; division++) {
            sf_span *left = &sf_cpu_spans(self, division->slot)[s];
            const size_t kept = self->kernels->partition(sf_shard_column(shard, division->feature),
                                                         &division->goes_left, sf_span_rows(*left),
                                                         self->states[s].entries + left->begin,
                                                         sf_cpu_scratch_of(self)->spares);
            const uint16_t middle = (uint16_t)(left->begin + kept);
            sf_cpu_spans(self, division->right_slot)[s] = (sf_span){middle, left->end};
            left->end = middle;
        }
    }
    for (size_t i = 0; i < count; i++)
        left_excess[i] = (int64_t)sf_cpu_slot_rows(self, divisions[i].slot) -
                         (int64_t)sf_cpu_slot_rows(self, divisions[i].right_slot);
}

static void add_tree(sf_backend *backend, const sf_tree *tree, size_t output)
{
    const sf_cpu *self = (sf_cpu *)backend;
#pragma omp parallel num_threads(self->threads)
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++) {
        const sf_shard_list *list = &self->shards->lists[use];
#pragma omp for schedule(guided) nowait
        for (size_t s = 0; s < list->count; s++) {
            const sf_shard *shard = &list->items[s];
            sf_tree_add(tree, self->kernels, sf_shard_bins(shard),
                        shard->margins + output * shard->stride);
        }
    }
}

double sf_cpu_backend_bytes(const sf_context *context, double rows, size_t columns, size_t outputs)
{
    const size_t row_bytes =
        sf_slabs_most_bytes(columns) + outputs * sizeof(sf_gradient) + sizeof(sf_entry);
    return (double)row_bytes * rows +
           (double)(context->team->threads * (sizeof(sf_cpu_scratch) + SF_ARENA_SLACK));
}

static sf_shard_state create_state(const sf_cpu *self, const sf_shard *shard, sf_arena *arena)
{
    uint8_t *rows = sf_slabs_encode(&self->slabs, shard, arena);
    const size_t count =
        (self->shards->model->outputs - 1) * shard->stride + sf_bin_stride(shard->count);
    sf_gradient *gradients = sf_arena_alloc(arena, count, sizeof *gradients);
    return (sf_shard_state){rows, gradients, sf_arena_alloc(arena, shard->count, sizeof(sf_entry))};
}

sf_backend *sf_cpu_backend_create(const sf_shards *shards, sf_backend_plan plan)
{
    const sf_shard_list *training = &shards->lists[SF_TRAINING];
    const size_t threads = shards->context->team->threads,
                 bins = plan.bin_starts[shards->model->binning.count];
    const sf_slabs slabs = sf_slabs_plan(&shards->model->binning, training, threads);
    sf_cpu *self = sf_alloc(1, sizeof *self);
    *self = (sf_cpu){
        .base = {destroy, evaluate, begin_tree, divide, sf_cpu_build, sf_cpu_search, add_tree,
                 NULL},
        .plan = plan,
        .shards = shards,
        .kernels = shards->context->kernels,
        .slabs = slabs,
        .shard_count = training->count,
        .threads = threads,
        .training = training->items,
        .states = sf_alloc(training->count, sizeof(sf_shard_state)),
        .spans = sf_alloc(plan.slots * training->count, sizeof(sf_span)),
        .built = sf_alloc_pages(plan.batch * bins * sizeof(sf_pair)),
        .stores = sf_alloc(plan.stores, sizeof(sf_pair *)),
        .candidates = sf_alloc(threads * 2 * plan.batch, sizeof(sf_split)),
        .scratches = sf_alloc(threads, sizeof(sf_cpu_scratch *)),
        .is_alone = shards->context->team->size == 1,
        .progress = sf_alloc(plan.batch * slabs.count, sizeof(sf_cpu_progress)),
    };
    for (size_t i = 0; i < SF_LOCK_COUNT; i++) omp_init_lock(&self->locks[i]);
#pragma omp parallel num_threads(threads)
    {
        /* Each thread first touches its own; but OpenMP may give fewer now than it will later. */
#pragma omp for schedule(static, 1)
        for (size_t thread = 0; thread < threads; thread++)
            self->scratches[thread] = sf_alloc_aligned(1, sizeof(sf_cpu_scratch));
#pragma omp for
        for (size_t s = 0; s < training->count; s++)
            self->states[s] =
                create_state(self, &training->items[s], &sf_cpu_scratch_of(self)->arena);
    }
    return &self->base;
}
