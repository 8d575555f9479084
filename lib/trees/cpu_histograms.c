/* How the CPU back end builds histograms: in tasks that each fill a thread's own bins, which stay
 * in cache, and then add them to the node's. */
#include "trees/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* A task is worth its final flush from this many rows for each bin of a feature; a thread gets
 * about this many tasks. */
enum { TASK_ROWS_PER_BIN = 32, TASKS_PER_THREAD = 8 };

enum { PASS_BYTES = 32 << 10 };

/* One slab of one node's rows, in the shards from `first` up to `end`. */
typedef struct {
    size_t node, slab, first, end;
} task;

static bool is_wanted(const sf_cpu *self, const sf_slab *slab)
{
    return memchr(self->tree->features + slab->first, true, slab->width) != NULL;
}

static task *plan_tasks(const sf_cpu *self, const size_t *slots, size_t count, size_t *task_count)
{
    const size_t slabs = self->shards->slab_count;
    size_t total = 0;
    for (size_t node = 0; node < count; node++)
        total += sf_cpu_slot_rows(self, slots[node]) * slabs;
    const size_t features = self->shards->model->binning.count;
    const size_t task_rows = sf_max(total / (self->threads * TASKS_PER_THREAD),
                                    TASK_ROWS_PER_BIN * self->plan.bin_starts[features] / features);

    task *tasks = NULL;
    *task_count = 0;
    for (size_t node = 0; node < count; node++) {
        const sf_span *spans = sf_cpu_spans(self, slots[node]);
        for (size_t first = 0, end = 0; first < self->shard_count; first = end) {
            size_t rows = 0;
            for (; end < self->shard_count && rows < task_rows; end++)
                rows += sf_span_rows(spans[end]);
            for (size_t slab = 0; rows > 0 && slab < slabs; slab++) {
                if (!is_wanted(self, &self->shards->slabs[slab])) continue;
                tasks = sf_grow(tasks, *task_count, sizeof *tasks);
                tasks[(*task_count)++] = (task){node, slab, first, end};
            }
        }
    }
    return tasks;
}

/* `count` nodes are being built. */
static void flush(sf_cpu *self, const task *job, size_t count, sf_cpu_scratch *own)
{
    const sf_slab *slab = &self->shards->slabs[job->slab];
    omp_lock_t *lock =
        &self->locks[(job->node * self->shards->slab_count + job->slab) % SF_LOCK_COUNT];
    omp_set_lock(lock);
    for (size_t f = 0; f < slab->width; f++) {
        const size_t *starts = self->plan.bin_starts + slab->first + f,
                     bins = starts[1] - starts[0];
        sf_pair *restrict to = self->fresh + starts[0] * count + job->node * bins;
        if (self->g_shift) {
            self->kernels->unpack(own->packed_bins + f * SF_BIN_STRIDE, bins, self->g_shift, to);
            continue;
        }
        sf_pair *restrict from = own->wide_bins + f * SF_BIN_STRIDE;
        for (size_t bin = 0; bin < bins; bin++) to[bin] = sf_pair_add(to[bin], from[bin]);
        memset(from, 0, bins * sizeof *from);
    }
    omp_unset_lock(lock);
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
    const uint8_t *bins = shard->rows + slab->offset * shard->stride;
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

/* In passes over a few features each, whose bins fit the first-level cache. */
static void add_staged(const sf_cpu *self, const sf_slab *slab, size_t staged, sf_cpu_scratch *own)
{
    const sf_staged_rows rows = {own->rows, {.words = own->words}};
    const size_t *starts = self->plan.bin_starts + slab->first;
    const size_t bytes =
        (starts[slab->width] - *starts) * (self->g_shift ? sizeof(uint64_t) : sizeof(sf_pair));
    const size_t passes = sf_max((slab->width - 1) / SF_PASS_WIDTH, (bytes - 1) / PASS_BYTES) + 1;
    for (size_t pass = 0, first = 0; pass < passes; pass++) {
        const size_t width = (slab->width - first) / (passes - pass);
        if (self->g_shift)
            self->kernels->histogram_packed(rows, staged, first, width, own->packed_bins);
        else
            self->kernels->histogram_wide(rows, staged, first, width, own->wide_bins);
        first += width;
    }
}

/* Stages rows from many spans into each batch, so that the kernel's prefetching runs unbroken. */
static void run_task(sf_cpu *self, const task *job, const sf_span *spans, size_t count)
{
    sf_cpu_scratch *own = sf_cpu_scratch_of(self);
    const sf_slab *slab = &self->shards->slabs[job->slab];
    size_t staged = 0, added = 0;
    for (size_t s = job->first; s < job->end; s++) {
        if (s + 2 < job->end) prefetch_span(&self->states[s + 2], spans[s + 2]);
        for (sf_span part = {spans[s].begin, spans[s].begin}; part.end < spans[s].end;
             part.begin = part.end) {
            part.end = (uint16_t)sf_min(spans[s].end, part.begin + SF_STAGED_ROWS - staged);
            stage(self, slab, s, part, staged, own);
            staged += sf_span_rows(part);
            if (staged < SF_STAGED_ROWS) continue;
            add_staged(self, slab, staged, own);
            added += staged;
            staged = 0;
            if (self->g_shift && added % SF_PACKED_ROWS == 0) flush(self, job, count, own);
        }
    }
    add_staged(self, slab, staged, own);
    flush(self, job, count, own);
}

sf_pair *sf_cpu_build(sf_backend *backend, const size_t *slots, size_t count)
{
    sf_cpu *self = (sf_cpu *)backend;
    const size_t *starts = self->plan.bin_starts;
    size_t task_count;
    task *tasks = plan_tasks(self, slots, count, &task_count);
#pragma omp parallel num_threads(self->threads)
    {
#pragma omp for
        for (size_t f = 0; f < self->shards->model->binning.count; f++)
            memset(self->fresh + starts[f] * count, 0,
                   (starts[f + 1] - starts[f]) * count * sizeof(sf_pair));
#pragma omp for schedule(dynamic) nowait
        for (size_t t = 0; t < task_count; t++)
            run_task(self, &tasks[t], sf_cpu_spans(self, slots[tasks[t].node]), count);
    }
    free(tasks);
    return self->fresh;
}
