/* The memory of the CPU back end, and of its forks. */
#include "trees/cpu/cpu.h"

#include <stdlib.h>

#include "core/memory.h"

double sf_cpu_backend_bytes(const sf_context *context, double rows, size_t columns, size_t outputs)
{
    const size_t row_bytes =
        sf_slabs_most_bytes(columns) + outputs * sizeof(sf_gradient) + sizeof(sf_entry);
    const size_t roots =
        outputs > 2
            ? sf_min(SF_JOINT_BINS * columns * SF_MAX_BINS * sizeof(sf_pair), SF_ROOT_BUDGET)
            : 0;
    return (double)row_bytes * rows + (double)roots +
           (double)(context->team->threads * (sizeof(sf_cpu_scratch) + SF_ARENA_SLACK));
}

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
    free(self->choices);
    free(self->additions);
    free(self->progress);
    free(self->tasks);
    free(self->task_ends);
    free(self->schedule.ranges);
    free(self->node_rows);
    free(self->scratches);
    free(self->candidates);
    free(self->stores);
    free(self->built);
    free(self->spans);
    free(self->states);
    free(self);
}

static sf_backend *create_fork(const sf_backend *backend);

/* All but the states of the shards. It takes over the slabs. */
static sf_cpu *create(const sf_shards *shards, sf_backend_plan plan, sf_slabs slabs, size_t threads)
{
    const sf_shard_list *training = &shards->lists[SF_TRAINING];
    const size_t bins = plan.bin_starts[shards->model->binning.count];
    sf_cpu *self = sf_alloc(1, sizeof *self);
    *self = (sf_cpu){
        .base = {.destroy = destroy,
                 .evaluate = sf_cpu_evaluate,
                 .survey = sf_cpu_survey,
                 .begin_tree = sf_cpu_begin_tree,
                 .divide = sf_cpu_divide,
                 .build = sf_cpu_build,
                 .search = sf_cpu_search,
                 .add_tree = sf_cpu_add_tree,
                 .fetch_margins = sf_cpu_fetch_margins,
                 .foresee = sf_cpu_foresee,
                 .fork = create_fork},
        .plan = plan,
        .shards = shards,
        .kernels = shards->context->kernels,
        .slabs = slabs,
        .shard_count = training->count,
        .threads = threads,
        .schedule = {sf_alloc_aligned(threads, sizeof(sf_thread_range)), threads},
        .is_alone = shards->context->team->size == 1,
        .training = training->items,
        .states = sf_alloc(training->count, sizeof(sf_shard_state)),
        .spans = sf_alloc(plan.slots * training->count, sizeof(sf_span)),
        .built = sf_alloc_pages(plan.batch * bins * sizeof(sf_pair)),
        .stores = sf_alloc(plan.stores, sizeof(sf_cpu_store)),
        .candidates = sf_alloc(threads * 2 * plan.batch, sizeof(sf_split)),
        .scratches = sf_alloc(threads, sizeof(sf_cpu_scratch *)),
        .choices = sf_alloc(slabs.count, sizeof(sf_slab_choice)),
        .node_rows = sf_alloc(plan.batch, sizeof(size_t)),
        .task_ends = sf_alloc(threads, sizeof(size_t)),
        .progress = sf_alloc(plan.batch * slabs.count, sizeof(sf_cpu_progress)),
    };
    for (size_t i = 0; i < SF_LOCK_COUNT; i++) omp_init_lock(&self->locks[i]);
        /* Each thread first touches its own; but OpenMP may give fewer now than it will later. */
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (size_t thread = 0; thread < threads; thread++)
        self->scratches[thread] = sf_alloc_aligned(1, sizeof(sf_cpu_scratch));
    return self;
}

static sf_backend *create_fork(const sf_backend *backend)
{
    const sf_cpu *parent = (const sf_cpu *)backend;
    sf_slabs slabs = parent->slabs;
    slabs.items = sf_copy(slabs.items, slabs.count, sizeof *slabs.items);
    sf_cpu *self = create(parent->shards, parent->plan, slabs, 1);
    for (size_t s = 0; s < self->shard_count; s++) {
        self->states[s] = parent->states[s];
        self->states[s].entries =
            sf_arena_alloc(&self->arena, self->training[s].count, sizeof(sf_entry));
    }
    return &self->base;
}

static void create_state(void *context, size_t s, size_t thread)
{
    const sf_cpu *self = context;
    const sf_shard *shard = &self->training[s];
    sf_arena *arena = &self->scratches[thread]->arena;
    uint8_t *rows = sf_slabs_encode(&self->slabs, shard, arena);
    const size_t count =
        (self->shards->model->outputs - 1) * shard->stride + sf_bin_stride(shard->count);
    sf_gradient *gradients = sf_arena_alloc(arena, count, sizeof *gradients);
    self->states[s] =
        (sf_shard_state){rows, gradients, sf_arena_alloc(arena, shard->count, sizeof(sf_entry))};
}

sf_backend *sf_cpu_backend_create(const sf_shards *shards, sf_backend_plan plan)
{
    const sf_shard_list *training = &shards->lists[SF_TRAINING];
    const size_t threads = shards->context->team->threads;
    sf_cpu *self =
        create(shards, plan, sf_slabs_plan(&shards->model->binning, training, threads), threads);
    sf_schedule_evenly(self->schedule, training->count, create_state, self);
    return &self->base;
}
