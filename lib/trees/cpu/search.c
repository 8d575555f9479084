/* How the CPU back end subtracts histograms and searches them, one slab of two siblings at a time.
 * Stores hold running sums, which subtract as bins do, so the siblings' bins are added up once.
 *
 * The sums of a node with few rows stay packed, which halves the memory that the search goes
 * through. A slab has the same place in a store either way. */
#include "trees/cpu/cpu.h"

#include <string.h>

#include "core/memory.h"

static size_t own_offset(const sf_cpu *self, size_t feature)
{
    return self->plan.bin_starts[feature] - self->plan.bin_starts[self->plan.first_feature];
}

/* The running sums of one feature. */
typedef struct {
    uint64_t *words;
    bool is_packed;
} sums;

/* A rank among others cannot tell how many rows the sums have. */
static bool stays_packed(const sf_cpu *self, size_t rows)
{
    return self->is_alone && self->g_shift && rows <= SF_PACKED_ROWS;
}

static sums in_store(const sf_cpu *self, size_t store, const sf_slab *slab, size_t feature,
                     bool is_packed)
{
    const size_t offset = own_offset(self, feature);
    return (sums){self->stores[store].words + offset +
                      (is_packed ? own_offset(self, slab->first) : offset),
                  is_packed};
}

static void pack(const sf_pair *restrict pairs, size_t count, unsigned g_shift,
                 uint64_t *restrict words)
{
    for (size_t k = 0; k < count; k++)
        words[k] = ((uint64_t)pairs[k].g << g_shift) + (uint64_t)pairs[k].h;
}

static uint64_t *scratch_bins(const sf_cpu *self, const sf_slab *slab, size_t feature,
                              sf_cpu_scratch *own)
{
    return sf_cpu_bins(self, own) + slab->bin_offsets[feature - slab->first] * self->form;
}

/* Adds up a feature's bins in the thread's scratch, and empties them. */
static void take_from_scratch(const sf_cpu *self, uint64_t *from, size_t bins, sums to)
{
    if (to.is_packed) {
        self->kernels->accumulate(from, bins, to.words);
        return;
    }
    sf_running_sums((const sf_pair *)from, bins, (sf_pair *)to.words);
    memset(from, 0, bins * sizeof(sf_pair));
}

static void take_from_batch(const sf_cpu *self, size_t node, size_t feature, size_t bins, sums to,
                            sf_cpu_scratch *own)
{
    sf_running_sums(self->histograms + own_offset(self, feature) * self->node_count + node * bins,
                    bins, to.is_packed ? own->converted : (sf_pair *)to.words);
    if (to.is_packed) pack(own->converted, bins, self->g_shift, to.words);
}

/* The parts of a packed whole are packed too. */
static void subtract(const sf_cpu *self, sums whole, sums part, size_t bins, sums rest,
                     sf_cpu_scratch *own)
{
    if (whole.is_packed) {
        self->kernels->subtract(whole.words, part.words, bins, rest.words);
        return;
    }
    uint64_t *converted = (uint64_t *)own->converted;
    if (part.is_packed) self->kernels->expand(part.words, bins, self->g_shift, own->converted);
    self->kernels->subtract(whole.words, part.is_packed ? converted : part.words,
                            bins * SF_WIDE_BINS, rest.is_packed ? converted : rest.words);
    if (rest.is_packed) pack(own->converted, bins, self->g_shift, rest.words);
}

/* The sums of the next features lie just beyond these. */
static void prefetch_beyond(sums running, size_t bins)
{
    enum { AHEAD = 4096, CACHE_LINE = 64 };
    const uintptr_t start = (uintptr_t)running.words + AHEAD;
    const size_t bytes = bins * (running.is_packed ? sizeof(uint64_t) : sizeof(sf_pair));
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        sf_cpu_prefetch((const void *)(start + at)); /* NOLINT(performance-no-int-to-ptr) */
}

static void try_feature(const sf_cpu *self, sf_split_search *search, size_t feature, sums running)
{
    const sf_feature_bins *bins = &self->shards->model->binning.features[feature];
    const double direction = self->plan.directions[feature];
    if (running.is_packed)
        sf_split_search_try_packed(search, bins, feature, direction, running.words, self->g_shift);
    else
        sf_split_search_try(search, bins, feature, direction, (const sf_pair *)running.words);
}

static void search_feature(const sf_cpu *self, const sf_siblings *siblings, size_t node,
                           const sf_slab *slab, size_t feature, sf_cpu_outcome place,
                           sf_cpu_scratch *own)
{
    const size_t bins = own_offset(self, feature + 1) - own_offset(self, feature),
                 rows = self->node_rows[node];
    const bool is_stored = siblings->stores[0] != SF_NOT_FOUND;
    sums part = {(uint64_t *)own->running[0], stays_packed(self, rows)};
    if (is_stored) part = in_store(self, siblings->stores[0], slab, feature, part.is_packed);
    if (place == SF_SLAB_IN_SCRATCH)
        take_from_scratch(self, scratch_bins(self, slab, feature, own), bins, part);
    else
        take_from_batch(self, node, feature, bins, part, own);
    if (is_stored) prefetch_beyond(part, bins);
    try_feature(self, &own->searches[0], feature, part);
    if (siblings->count < 2) return;

    const size_t store = siblings->stores[1], all_rows = self->stores[store].rows;
    const sums whole = in_store(self, store, slab, feature, stays_packed(self, all_rows));
    const sums rest =
        is_stored ? in_store(self, store, slab, feature, stays_packed(self, all_rows - rows))
                  : (sums){(uint64_t *)own->running[1], whole.is_packed};
    subtract(self, whole, part, bins, rest, own);
    prefetch_beyond(whole, bins);
    try_feature(self, &own->searches[1], feature, rest);
}

/* Improves the thread's candidates. */
static void search_slab(const sf_cpu *self, const sf_siblings *sibling_sets, size_t node,
                        const sf_slab *slab, sf_cpu_outcome place, size_t thread)
{
    const sf_siblings *siblings = &sibling_sets[node];
    const size_t members = sf_min(siblings->count, 2);
    sf_cpu_scratch *own = self->scratches[thread];
    sf_split *best = self->candidates + thread * 2 * self->node_count;
    for (size_t k = 0; k < members; k++) {
        sf_split_rules rules = self->tree->rules;
        rules.bounds = siblings->bounds[k];
        sf_split_search_begin(&own->searches[k], self->kernels, &rules, self->tree->random_cuts,
                              &best[2 * node + k]);
    }
    const size_t end = sf_min(slab->first + slab->width, self->plan.end_feature);
    for (size_t f = sf_max(slab->first, self->plan.first_feature); f < end; f++) {
        const size_t bins = own_offset(self, f + 1) - own_offset(self, f);
        if (self->tree->features[f])
            search_feature(self, siblings, node, slab, f, place, own);
        else if (place == SF_SLAB_IN_SCRATCH)
            memset(scratch_bins(self, slab, f, own), 0, bins * self->form * sizeof(uint64_t));
    }
    for (size_t k = 0; k < members; k++) sf_split_search_end(&own->searches[k]);
}

typedef struct {
    sf_cpu *cpu;
    const sf_siblings *sibling_sets;
} batch;

/* Alone, a slab is searched by the thread that completes it, while it is in cache. */
static void build_and_search(void *context, size_t t, size_t thread)
{
    const batch *self = context;
    sf_cpu *cpu = self->cpu;
    const sf_cpu_task *task = &cpu->tasks[t];
    const sf_cpu_outcome outcome = sf_cpu_run_task(cpu, task, cpu->scratches[thread]);
    if (outcome != SF_SLAB_OPEN)
        search_slab(cpu, self->sibling_sets, task->node, &cpu->slabs.items[task->slab], outcome,
                    thread);
}

static void search_built(void *context, size_t item, size_t thread)
{
    const batch *self = context;
    const sf_cpu *cpu = self->cpu;
    search_slab(cpu, self->sibling_sets, item % cpu->node_count,
                &cpu->slabs.items[item / cpu->node_count], SF_SLAB_IN_BUILT, thread);
}

static void note_rows(sf_cpu *self, const sf_siblings *sibling_sets, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t *stores = sibling_sets[i].stores;
        if (stores[0] == SF_NOT_FOUND) continue;
        self->stores[stores[0]].rows = self->node_rows[i];
        if (sibling_sets[i].count == 2) self->stores[stores[1]].rows -= self->node_rows[i];
    }
}

void sf_cpu_search(sf_backend *backend, const sf_siblings *sibling_sets, size_t count,
                   sf_split *splits)
{
    sf_cpu *self = (sf_cpu *)backend;
    for (size_t i = 0; i < count; i++) {
        const size_t store = sibling_sets[i].stores[0];
        if (store != SF_NOT_FOUND && !self->stores[store].words)
            self->stores[store].words = sf_arena_alloc(
                &self->arena, own_offset(self, self->plan.end_feature), sizeof(sf_pair));
    }
    for (size_t i = 0; i < self->threads * 2 * count; i++) self->candidates[i] = SF_NO_SPLIT;
    batch all = {self, sibling_sets};
    if (self->task_count > 0)
        sf_schedule_ranges(self->schedule, self->task_ends, build_and_search, &all);
    else
        sf_schedule_evenly(self->schedule, count * self->slabs.count, search_built, &all);
    note_rows(self, sibling_sets, count);
    for (size_t i = 0; i < 2 * count; i++) {
        splits[i] = self->candidates[i];
        for (size_t thread = 1; thread < self->threads; thread++)
            sf_split_keep_better(&splits[i], &self->candidates[thread * 2 * count + i]);
    }
}
