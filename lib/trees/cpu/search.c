/* How the CPU back end subtracts histograms and searches them, one slab of two siblings at a time.
 * Stores hold running sums, which subtract as bins do, so the siblings' bins are added up once. */
#include "trees/cpu/cpu.h"

#include <string.h>

#include "core/memory.h"

static size_t own_offset(const sf_cpu *self, size_t feature)
{
    return self->plan.bin_starts[feature] - self->plan.bin_starts[self->plan.first_feature];
}

/* Takes the running sums of a feature of a slab from where they were built. */
static void collect(const sf_cpu *self, size_t node, const sf_slab *slab, size_t feature,
                    sf_cpu_outcome place, sf_pair *running)
{
    sf_cpu_scratch *own = sf_cpu_scratch_of(self);
    const size_t bins = own_offset(self, feature + 1) - own_offset(self, feature),
                 at = slab->bin_offsets[feature - slab->first];
    if (place == SF_SLAB_IN_BUILT) {
        sf_running_sums(self->built + own_offset(self, feature) * self->node_count + node * bins,
                        bins, running);
    } else if (self->g_shift) {
        self->kernels->accumulate(own->packed_bins + at, bins, self->g_shift, running);
    } else {
        sf_running_sums(own->wide_bins + at, bins, running);
        memset(own->wide_bins + at, 0, bins * sizeof *running);
    }
}

/* Improves `best`, [sibling_sets][2]. */
static void search_slab(const sf_cpu *self, const sf_siblings *sibling_sets, size_t node,
                        const sf_slab *slab, sf_cpu_outcome place, sf_split *best)
{
    const sf_siblings *siblings = &sibling_sets[node];
    const size_t members = sf_min(siblings->count, 2);
    sf_cpu_scratch *own = sf_cpu_scratch_of(self);
    for (size_t k = 0; k < members; k++) {
        sf_split_rules rules = self->tree->rules;
        rules.bounds = siblings->bounds[k];
        sf_split_search_begin(&own->searches[k], self->kernels, &rules, self->tree->random_cuts,
                              &best[2 * node + k]);
    }
    const size_t end = sf_min(slab->first + slab->width, self->plan.end_feature);
    for (size_t f = sf_max(slab->first, self->plan.first_feature); f < end; f++) {
        const sf_feature_bins *feature_bins = &self->shards->model->binning.features[f];
        const size_t offset = own_offset(self, f);
        sf_pair *running[] = {own->running[0], own->running[1]};
        for (size_t k = 0; siblings->stores[0] != SF_NOT_FOUND && k < members; k++)
            running[k] = self->stores[siblings->stores[k]] + offset;
        collect(self, node, slab, f, place, running[0]);
        if (!self->tree->features[f]) continue;
        if (members == 2)
            self->kernels->subtract(self->stores[siblings->stores[1]] + offset, running[0],
                                    feature_bins->bin_count, running[1]);
        for (size_t k = 0; k < members; k++)
            sf_split_search_try(&own->searches[k], feature_bins, f, self->plan.directions[f],
                                running[k]);
    }
    for (size_t k = 0; k < members; k++) sf_split_search_end(&own->searches[k]);
}

/* Each thread calls one of these two. Alone, a slab is searched by the thread that completes it,
 * while it is in cache. */
static void build_and_search(sf_cpu *self, const sf_siblings *sibling_sets, sf_split *best)
{
#pragma omp for schedule(dynamic) nowait
    for (size_t t = 0; t < self->task_count; t++) {
        const sf_cpu_task *task = &self->tasks[t];
        const sf_cpu_outcome outcome = sf_cpu_run_task(self, task);
        if (outcome != SF_SLAB_OPEN)
            search_slab(self, sibling_sets, task->node, &self->slabs.items[task->slab], outcome,
                        best);
    }
}

static void search_merged(const sf_cpu *self, const sf_siblings *sibling_sets, sf_split *best)
{
    const size_t slabs = self->slabs.count;
#pragma omp for schedule(dynamic) nowait
    for (size_t i = 0; i < self->node_count * slabs; i++)
        search_slab(self, sibling_sets, i / slabs, &self->slabs.items[i % slabs], SF_SLAB_IN_BUILT,
                    best);
}

void sf_cpu_search(sf_backend *backend, const sf_siblings *sibling_sets, size_t count,
                   sf_split *splits)
{
    sf_cpu *self = (sf_cpu *)backend;
    for (size_t i = 0; i < count; i++) {
        const size_t store = sibling_sets[i].stores[0];
        if (store != SF_NOT_FOUND && !self->stores[store])
            self->stores[store] = sf_arena_alloc(
                &self->arena, own_offset(self, self->plan.end_feature), sizeof(sf_pair));
    }
    size_t threads = 0; /* that OpenMP gives */
#pragma omp parallel num_threads(self->threads)
    {
        if (omp_get_thread_num() == 0) threads = (size_t)omp_get_num_threads();
        sf_split *best = self->candidates + (size_t)omp_get_thread_num() * 2 * count;
        for (size_t i = 0; i < 2 * count; i++) best[i] = SF_NO_SPLIT;
        if (self->is_alone)
            build_and_search(self, sibling_sets, best);
        else
            search_merged(self, sibling_sets, best);
    }
    for (size_t i = 0; i < 2 * count; i++) {
        splits[i] = self->candidates[i];
        for (size_t thread = 1; thread < threads; thread++)
            sf_split_keep_better(&splits[i], &self->candidates[thread * 2 * count + i]);
    }
}
