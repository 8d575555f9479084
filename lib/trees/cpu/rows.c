/* What the CPU back end does to all rows, shard by shard. */
#include "trees/cpu/cpu.h"

#include "core/memory.h"

/* The margins get it when they are next read, and so are in cache then. */
void sf_cpu_add_tree(sf_backend *backend, const sf_tree *tree, size_t output)
{
    sf_cpu *self = (sf_cpu *)backend;
    self->additions = sf_grow(self->additions, self->addition_count, sizeof *self->additions);
    self->additions[self->addition_count++] = (sf_cpu_addition){*tree, output};
}

static void update_margins(const sf_cpu *self, const sf_shard *shard)
{
    for (size_t i = 0; i < self->addition_count; i++)
        sf_tree_add(&self->additions[i].tree, self->kernels, sf_shard_bins(shard),
                    shard->margins + self->additions[i].output * shard->stride);
}

void sf_cpu_fetch_margins(sf_backend *backend)
{
    sf_cpu *self = (sf_cpu *)backend;
    if (self->addition_count == 0) return;
#pragma omp parallel num_threads(self->threads)
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++) {
        const sf_shard_list *list = &self->shards->lists[use];
#pragma omp for schedule(guided) nowait
        for (size_t s = 0; s < list->count; s++) update_margins(self, &list->items[s]);
    }
    self->addition_count = 0;
}

void sf_cpu_evaluate(sf_backend *backend, const sf_scale *scales, sf_summary *sums)
{
    sf_cpu *self = (sf_cpu *)backend;
    const sf_boosted_model *model = self->shards->model;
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
    self->addition_count = 0;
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

void sf_cpu_begin_tree(sf_backend *backend, const sf_tree_plan *plan)
{
    sf_cpu *self = (sf_cpu *)backend;
    sf_cpu_take_plan(self, plan);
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
