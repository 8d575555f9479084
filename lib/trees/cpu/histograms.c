/* How the CPU back end builds histograms: in tasks that each fill a thread's own bins, which stay
 * in cache, and then add them to the node's. */
#include "trees/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* A task is worth its final flush from this many rows for each bin of a feature. */
enum { TASK_ROWS_PER_BIN = 16 };

enum { PASS_BYTES = 32 << 10 };

typedef struct {
    size_t rows, node;
} sized_node;

static int compare_sizes(const void *a, const void *b)
{
    const sized_node *x = a, *y = b;
    if (x->rows != y->rows) return x->rows > y->rows ? -1 : 1;
    return x->node < y->node ? -1 : 1;
}

static sf_cpu_progress *progress_of(const sf_cpu *self, size_t node, size_t slab)
{
    return &self->progress[node * self->slabs.count + slab];
}

static void add_task(sf_cpu *self, sf_cpu_task task)
{
    self->tasks = sf_grow(self->tasks, self->task_count, sizeof task);
    self->tasks[self->task_count++] = task;
    progress_of(self, task.node, task.slab)->open_tasks++;
}

/* Each task takes a share of the rows that are left, so that they are few and yet end together.
 * Every slab of every node gets one, if only to clear its histogram. */
static void plan_tasks(sf_cpu *self, const size_t *slots, size_t count)
{
    const size_t slabs = self->slabs.count, features = self->shards->model->binning.count,
                 fewest = TASK_ROWS_PER_BIN * self->plan.bin_starts[features] / features;
    sized_node *nodes = sf_alloc(count, sizeof *nodes);
    size_t left = 0;
    for (size_t node = 0; node < count; node++) {
        nodes[node] = (sized_node){sf_cpu_slot_rows(self, slots[node]), node};
        left += nodes[node].rows * slabs;
    }
    qsort(nodes, count, sizeof *nodes, compare_sizes);

    self->task_count = 0;
    self->node_count = count;
    for (size_t i = 0; i < count * slabs; i++) {
        const size_t node = nodes[i / slabs].node;
        const sf_slab *slab = &self->slabs.items[i % slabs];
        sf_cpu_task task = {node, i % slabs, sf_cpu_spans(self, slots[node]), 0, 0};
        *progress_of(self, node, task.slab) = (sf_cpu_progress){0};
        size_t rest = nodes[i / slabs].rows;
        if (!memchr(self->tree->features + slab->first, true, slab->width)) left -= rest, rest = 0;
        do {
            const size_t share = sf_max(left / (2 * self->threads), fewest);
            size_t rows = 0;
            if (rest > 0 && rest < share + fewest) rows = rest, task.end = self->shard_count;
            while (rows < sf_min(share, rest)) rows += sf_span_rows(task.spans[task.end++]);
            add_task(self, task);
            task.first = task.end;
            rest -= rows;
            left -= rows;
        } while (rest > 0);
    }
    free(nodes);
}

/* Moves the thread's bins to the node's. Returns whether that completes its slab. */
static bool flush(sf_cpu *self, const sf_cpu_task *task, bool is_last, sf_cpu_scratch *own)
{
    const sf_slab *slab = &self->slabs.items[task->slab];
    sf_cpu_progress *progress = progress_of(self, task->node, task->slab);
    omp_lock_t *lock = &self->locks[(size_t)(progress - self->progress) % SF_LOCK_COUNT];
    omp_set_lock(lock);
    for (size_t f = 0; f < slab->width; f++) {
        const size_t *starts = self->plan.bin_starts + slab->first + f,
                     bins = starts[1] - starts[0], offset = slab->bin_offsets[f];
        sf_pair *restrict to = self->built + starts[0] * self->node_count + task->node * bins;
        if (!progress->is_begun) memset(to, 0, bins * sizeof *to);
        if (self->g_shift) {
            self->kernels->unpack(own->packed_bins + offset, bins, self->g_shift, to);
            continue;
        }
        sf_pair *restrict from = own->wide_bins + offset;
        for (size_t bin = 0; bin < bins; bin++) to[bin] = sf_pair_add(to[bin], from[bin]);
        memset(from, 0, bins * sizeof *from);
    }
    progress->is_begun = true;
    progress->open_tasks -= is_last;
    const bool is_complete = progress->open_tasks == 0;
    omp_unset_lock(lock);
    return is_complete;
}

/* Deep in a tree a span is a few cache lines, too short for the hardware to fetch ahead. */
static void prefetch_span(const sf_shard_state *state, sf_span rows)
{
    const size_t end = sf_min(rows.end, (size_t)rows.begin + 128);
    for (size_t i = rows.begin; i < end; i += 8) __builtin_prefetch(state->entries + i);
}

static void stage(const sf_cpu *self, const sf_slab *slab, size_t s, sf_span rows, size_t at,
                  sf_cpu_scratch *own)
{
    const sf_shard *shard = &self->training[s];
    const uint8_t *bins = self->states[s].rows + sf_slab_rows(slab, shard);
    const sf_entry *entries = self->states[s].entries + rows.begin;
    if (self->g_shift)
        self->kernels->stage_packed(bins, slab->row_bytes, entries, sf_span_rows(rows),
                                    self->g_shift,
                                    (sf_staged_rows){own->rows + at, {.words = own->words + at}});
    else
        self->kernels->stage_wide(bins, slab->row_bytes, entries, sf_span_rows(rows),
                                  self->states[s].gradients + self->tree->output * shard->stride,
                                  self->tree->scale,
                                  (sf_staged_rows){own->rows + at, {.pairs = own->pairs + at}});
}

/* In passes over a few lanes each, whose bins fit the first-level cache. */
static void add_staged(const sf_cpu *self, const sf_slab *slab, size_t staged, sf_cpu_scratch *own)
{
    const sf_staged_rows rows = {own->rows, {.words = own->words}};
    const size_t lanes = slab->lanes,
                 bytes = slab->lane_bins * (self->g_shift ? sizeof(uint64_t) : sizeof(sf_pair));
    const size_t passes =
        lanes ? sf_max((lanes - 1) / SF_PASS_WIDTH, (bytes - 1) / PASS_BYTES) + 1 : 0;
    for (size_t pass = 0, first = 0; pass < passes; pass++) {
        const size_t width = (lanes - first) / (passes - pass);
        if (self->g_shift)
            self->kernels->histogram_packed(rows, staged, first, width, own->packed_bins);
        else
            self->kernels->histogram_wide(rows, staged, first, width, own->wide_bins);
        first += width;
    }
    if (!slab->slots) return;
    if (self->g_shift)
        self->kernels->sparse_packed(rows, staged, lanes, slab->slots, own->packed_bins);
    else
        self->kernels->sparse_wide(rows, staged, lanes, slab->slots, own->wide_bins);
}

static void unfold(const sf_cpu *self, const sf_slab *slab, sf_cpu_scratch *own)
{
    if (self->g_shift)
        sf_slab_unfold(slab, own->packed_bins, 1);
    else
        sf_slab_unfold(slab, (uint64_t *)own->wide_bins, 2);
}

/* Stages rows from many spans into each batch, so that the kernel's prefetching runs unbroken. */
sf_cpu_outcome sf_cpu_run_task(sf_cpu *self, const sf_cpu_task *task)
{
    sf_cpu_scratch *own = sf_cpu_scratch_of(self);
    const sf_slab *slab = &self->slabs.items[task->slab];
    const sf_span *spans = task->spans;
    size_t staged = 0, added = 0;
    for (size_t s = task->first; s < task->end; s++) {
        if (s + 2 < task->end) prefetch_span(&self->states[s + 2], spans[s + 2]);
        for (sf_span part = {spans[s].begin, spans[s].begin}; part.end < spans[s].end;
             part.begin = part.end) {
            part.end = (uint16_t)sf_min(spans[s].end, part.begin + SF_STAGED_ROWS - staged);
            stage(self, slab, s, part, staged, own);
            staged += sf_span_rows(part);
            if (staged < SF_STAGED_ROWS) continue;
            add_staged(self, slab, staged, own);
            added += staged;
            staged = 0;
            if (!self->g_shift || added % SF_PACKED_ROWS != 0) continue;
            unfold(self, slab, own);
            flush(self, task, false, own);
        }
    }
    add_staged(self, slab, staged, own);
    unfold(self, slab, own);
    const bool holds_all = task->first == 0 && task->end == self->shard_count &&
                           (!self->g_shift || added < SF_PACKED_ROWS);
    if (self->is_alone && holds_all) return SF_SLAB_IN_SCRATCH;
    return flush(self, task, true, own) ? SF_SLAB_IN_BUILT : SF_SLAB_OPEN;
}

sf_pair *sf_cpu_build(sf_backend *backend, const size_t *slots, size_t count)
{
    sf_cpu *self = (sf_cpu *)backend;
    plan_tasks(self, slots, count);
    if (self->is_alone) return NULL;
#pragma omp parallel for num_threads(self->threads) schedule(dynamic)
    for (size_t t = 0; t < self->task_count; t++) sf_cpu_run_task(self, &self->tasks[t]);
    return self->built;
}
