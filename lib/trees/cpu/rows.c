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

static void create_walks(sf_cpu *self)
{
#pragma omp parallel for num_threads(self->threads) schedule(dynamic) if (self->addition_count > 1)
    for (size_t i = 0; i < self->addition_count; i++)
        self->additions[i].walk = sf_walk_create(&self->additions[i].tree, 1, 1);
}

static void drop_additions(sf_cpu *self)
{
    while (self->addition_count > 0) sf_walk_destroy(self->additions[--self->addition_count].walk);
}

static void update_margins(const sf_cpu *self, const sf_shard *shard)
{
    for (size_t i = 0; i < self->addition_count; i++)
        sf_walk_add(self->additions[i].walk, self->kernels, sf_shard_bins(shard),
                    shard->margins + self->additions[i].output * shard->stride);
}

void sf_cpu_fetch_margins(sf_backend *backend)
{
    sf_cpu *self = (sf_cpu *)backend;
    if (self->addition_count == 0) return;
    create_walks(self);
#pragma omp parallel num_threads(self->threads)
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++) {
        const sf_shard_list *list = &self->shards->lists[use];
#pragma omp for schedule(guided) nowait
        for (size_t s = 0; s < list->count; s++) update_margins(self, &list->items[s]);
    }
    drop_additions(self);
}

void sf_cpu_evaluate(sf_backend *backend, const sf_scale *scales, sf_summary *sums)
{
    sf_cpu *self = (sf_cpu *)backend;
    const sf_boosted_model *model = self->shards->model;
    create_walks(self);
#pragma omp parallel num_threads(self->threads)
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++) {
        const sf_shard_list *list = &self->shards->lists[use];
        sf_tally *lane = &sums->lanes[omp_get_thread_num()];
        sf_gradient_sizes *sizes = sf_cpu_scratch_of(self)->sizes;
#pragma omp for schedule(guided) nowait
        for (size_t s = 0; s < list->count; s++) {
            update_margins(self, &list->items[s]);
            const sf_scored_rows rows = sf_shard_scored(&list->items[s], model);
            sf_gradient *gradients = use == SF_TRAINING ? self->states[s].gradients : NULL;
            sf_sums_add(&lane->sums, use, self->kernels->evaluate(&rows, scales, gradients, sizes));
            for (size_t k = 0; gradients && k < model->outputs; k++)
                sf_evaluation_note(lane, k, sizes[k]);
        }
    }
    drop_additions(self);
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

void sf_cpu_begin_tree(sf_backend *backend, const sf_tree_plan *plan)
{
    sf_cpu *self = (sf_cpu *)backend;
    sf_cpu_take_plan(self, plan);
#pragma omp parallel for num_threads(self->threads) schedule(guided)
    for (size_t s = 0; s < self->shard_count; s++)
        sf_cpu_spans(self, 0)[s] = (sf_span){0, (uint16_t)enter_shard(self, plan, s)};
}
