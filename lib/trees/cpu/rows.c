/* What the CPU back end does to all rows, shard by shard. */
#include "trees/cpu/cpu.h"

#include "core/memory.h"
#include "trees/sampling.h"

/* The margins get it when they are next read, and so are in cache then. */
void sf_cpu_add_tree(sf_backend *backend, const sf_tree *tree, size_t output)
{
    sf_cpu *self = (sf_cpu *)backend;
    self->additions = sf_grow(self->additions, self->addition_count, sizeof *self->additions);
    self->additions[self->addition_count++] = (sf_cpu_addition){*tree, output, NULL};
}

static void create_walk(void *context, size_t i, size_t thread)
{
    (void)thread;
    sf_cpu_addition *addition = (sf_cpu_addition *)context + i;
    addition->walk = sf_walk_create(&addition->tree, 1, 1);
}

/* A visit to all shards of one use. Without `sums`, it only updates the margins. */
typedef struct {
    const sf_cpu *cpu;
    const sf_scale *scales;
    sf_summary *sums;
    sf_use use;
} visit;

static void visit_shard(void *context, size_t s, size_t thread)
{
    const visit *self = context;
    const sf_cpu *cpu = self->cpu;
    const sf_shard *shard = &cpu->shards->lists[self->use].items[s];
    for (size_t i = 0; i < cpu->addition_count; i++)
        sf_walk_add(cpu->additions[i].walk, cpu->kernels, sf_shard_bins(shard),
                    shard->margins + cpu->additions[i].output * shard->stride);
    if (!self->sums) return;

    const sf_scored_rows rows = sf_shard_scored(shard, cpu->shards->model);
    sf_gradient *gradients = self->use == SF_TRAINING ? cpu->states[s].gradients : NULL;
    sf_gradient_sizes *sizes = cpu->scratches[thread]->sizes;
    sf_tally *lane = &self->sums->lanes[thread];
    sf_sums_add(&lane->sums, self->use,
                cpu->kernels->evaluate(&rows, self->scales, gradients, sizes));
    for (size_t k = 0; gradients && k < rows.outputs; k++) sf_evaluation_note(lane, k, sizes[k]);
}

static void visit_shards(sf_cpu *self, const sf_scale *scales, sf_summary *sums)
{
    sf_schedule_evenly(self->schedule, self->addition_count, create_walk, self->additions);
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++)
        sf_schedule_evenly(self->schedule, self->shards->lists[use].count, visit_shard,
                           &(visit){self, scales, sums, use});
    while (self->addition_count > 0) sf_walk_destroy(self->additions[--self->addition_count].walk);
}

void sf_cpu_fetch_margins(sf_backend *backend)
{
    sf_cpu *self = (sf_cpu *)backend;
    if (self->addition_count > 0) visit_shards(self, NULL, NULL);
}

void sf_cpu_evaluate(sf_backend *backend, const sf_scale *scales, sf_summary *sums)
{
    visit_shards((sf_cpu *)backend, scales, sums);
}

static sf_gradient_rows gradient_rows(const sf_cpu *self, size_t s, size_t output)
{
    const sf_shard *shard = &self->training[s];
    return (sf_gradient_rows){self->states[s].gradients + output * shard->stride, shard->count,
                              shard->first_row, shard->draws};
}

void sf_cpu_survey(sf_backend *backend, size_t output, sf_gradient_sample sample, int64_t *counts)
{
    const sf_cpu *self = (sf_cpu *)backend;
#pragma omp parallel for num_threads(self->threads) reduction(+ : counts[:SF_SIZE_CLASSES])
    for (size_t s = 0; s < self->shard_count; s++)
        sf_gradient_sample_survey(sample, gradient_rows(self, s, output), counts);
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

/* Returns how many of the shard's rows the tree takes. */
static size_t enter_shard(const sf_cpu *self, const sf_tree_plan *plan, size_t s)
{
    const sf_gradient_rows rows = gradient_rows(self, s, plan->output);
    const sf_scale packing = plan->packed ? plan->scale : (sf_scale){0};
    sf_entry *entries = self->states[s].entries;
    if (plan->by_gradient.threshold > 0)
        return self->kernels->draw_rows(plan->by_gradient, rows, packing, entries);
    if (plan->counted)
        self->kernels->enter_counted(rows.gradients, rows.count, plan->scale.g, entries);
    else
        self->kernels->enter_rows(rows.gradients, rows.count, packing, entries);
    return keep_sample(plan->sample, &self->training[s], entries);
}

static void begin_shard(void *context, size_t s, size_t thread)
{
    (void)thread;
    const sf_cpu *self = context;
    sf_cpu_spans(self, 0)[s] = (sf_span){0, (uint16_t)enter_shard(self, self->tree, s)};
}

void sf_cpu_begin_tree(sf_backend *backend, const sf_tree_plan *plan)
{
    sf_cpu *self = (sf_cpu *)backend;
    sf_cpu_take_plan(self, plan);
    sf_schedule_evenly(self->schedule, self->shard_count, begin_shard, self);
}
