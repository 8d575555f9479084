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

/* A thread keeps to its own slabs; or where those are few, to its own shards. */
static size_t home_of(const sf_cpu *self, const sf_cpu_task *task)
{
    const size_t slab_length = 2 * self->shard_count + 1,
                 middle = task->slab * slab_length + task->first + task->end;
    return middle * self->threads / (self->slabs.count * slab_length);
}

/* Keeps the order among those of each thread. */
static void group_tasks(sf_cpu *self)
{
    size_t *next = memset(self->task_ends, 0, self->threads * sizeof *next);
    sf_cpu_task *tasks = sf_copy(self->tasks, self->task_count, sizeof *tasks);
    for (size_t t = 0; t < self->task_count; t++) next[home_of(self, &tasks[t])]++;
    for (size_t thread = 0, first = 0; thread < self->threads; thread++) {
        const size_t count = next[thread];
        next[thread] = first;
        first += count;
    }
    for (size_t t = 0; t < self->task_count; t++)
        self->tasks[next[home_of(self, &tasks[t])]++] = tasks[t];
    free(tasks);
}

/* Each task takes a share of the rows that are left, so that they are few and yet end together.
 * Every slab of every node gets one, if only to clear its histogram. */
static void plan_tasks(sf_cpu *self, const size_t *slots, size_t count)
{
    const size_t slabs = self->slabs.count, features = self->shards->model->binning.count,
                 fewest = TASK_ROWS_PER_BIN * sf_cpu_bin_count(self) / features;
    sized_node *nodes = sf_alloc(count, sizeof *nodes);
    size_t left = 0;
    for (size_t node = 0; node < count; node++) {
        self->node_rows[node] = sf_cpu_slot_rows(self, slots[node]);
        nodes[node] = (sized_node){self->node_rows[node], node};
        left += nodes[node].rows * slabs;
    }
    qsort(nodes, count, sizeof *nodes, compare_sizes);

    self->task_count = 0;
    self->node_count = count;
    for (size_t i = 0; i < count * slabs; i++) {
        const size_t node = nodes[i / slabs].node;
        const sf_slab_choice *choice = &self->choices[i % slabs];
        sf_cpu_task task = {node, i % slabs, sf_cpu_spans(self, slots[node]), 0, 0};
        *progress_of(self, node, task.slab) = (sf_cpu_progress){0};
        size_t rest = nodes[i / slabs].rows;
        if (!choice->lane_count && !choice->has_slots) left -= rest, rest = 0;
        do {
            const size_t share =
                self->threads == 1 ? rest : sf_max(left / (2 * self->threads), fewest);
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
    group_tasks(self);
}

/* Adds the joint bins of a feature to the root of each foreseen tree, and empties them. */
static void flush_roots(const sf_cpu *self, uint64_t *from, size_t feature, bool is_begun)
{
    const size_t start = self->plan.bin_starts[feature],
                 bins = self->plan.bin_starts[feature + 1] - start;
    for (size_t k = 0; k < self->foreseen_count; k++) {
        sf_pair *restrict to = self->roots + k * sf_cpu_bin_count(self) + start;
        if (!is_begun) memset(to, 0, bins * sizeof *to);
        if (!self->foreseen[k].features[feature]) continue;
        for (size_t bin = 0; bin < bins; bin++)
            to[bin] = sf_pair_add(to[bin], sf_pair_unpack(from[bin * SF_JOINT_BINS + k]));
    }
    memset(from, 0, bins * SF_JOINT_BINS * sizeof *from);
}

/* Adds the bins of a feature to a node's, and empties them. */
static void flush_feature(const sf_cpu *self, uint64_t *from, size_t node, size_t feature,
                          bool is_begun)
{
    const size_t start = self->plan.bin_starts[feature],
                 bins = self->plan.bin_starts[feature + 1] - start;
    sf_pair *restrict to = self->histograms + start * self->node_count + node * bins;
    if (!is_begun) memset(to, 0, bins * sizeof *to);
    if (self->tree->features[feature] && self->g_shift) {
        self->kernels->unpack(from, bins, self->g_shift, to);
        return;
    }
    const sf_pair *restrict pairs = (const sf_pair *)from;
    if (self->tree->features[feature])
        for (size_t bin = 0; bin < bins; bin++) to[bin] = sf_pair_add(to[bin], pairs[bin]);
    memset(from, 0, bins * self->form * sizeof *from);
}

/* Moves the thread's bins to the node's. Returns whether that completes its slab. */
static bool flush(sf_cpu *self, const sf_cpu_task *task, bool is_last, sf_cpu_scratch *own)
{
    const sf_slab *slab = &self->slabs.items[task->slab];
    sf_cpu_progress *progress = progress_of(self, task->node, task->slab);
    omp_lock_t *lock = &self->locks[(size_t)(progress - self->progress) % SF_LOCK_COUNT];
    omp_set_lock(lock);
    for (size_t f = 0; f < slab->width; f++) {
        uint64_t *from = sf_cpu_bins(self, own) + slab->bin_offsets[f] * self->form;
        if (self->form == SF_JOINT_BINS)
            flush_roots(self, from, slab->first + f, progress->is_begun);
        else
            flush_feature(self, from, task->node, slab->first + f, progress->is_begun);
    }
    progress->is_begun = true;
    progress->open_tasks -= is_last;
    const bool is_complete = progress->open_tasks == 0;
    omp_unset_lock(lock);
    return is_complete;
}

/* The rows of a root need no entries. Spare words repeat those of the last tree. */
static void stage_roots(const sf_cpu *self, const uint8_t *bins, size_t row_bytes, size_t s,
                        sf_span rows, sf_staged_rows staged)
{
    const sf_gradient *gradients[SF_JOINT_BINS];
    sf_scale scales[SF_JOINT_BINS];
    for (size_t k = 0; k < SF_JOINT_BINS; k++) {
        const sf_tree_plan *plan = &self->foreseen[sf_min(k, self->foreseen_count - 1)];
        gradients[k] =
            self->states[s].gradients + plan->output * self->training[s].stride + rows.begin;
        scales[k] = plan->scale;
    }
    self->kernels->stage_joint(gradients, scales, sf_span_rows(rows), staged.words);
    for (size_t i = 0; i < sf_span_rows(rows); i++)
        staged.rows[i] = bins + (rows.begin + i) * row_bytes;
}

static void stage(const sf_cpu *self, const sf_slab *slab, size_t s, sf_span rows, size_t at,
                  sf_cpu_scratch *own)
{
    const sf_shard *shard = &self->training[s];
    const uint8_t *bins = self->states[s].rows + sf_slab_rows(slab, shard);
    const sf_entry *entries = self->states[s].entries + rows.begin;
    const sf_staged_rows staged = {own->rows + at, own->words + at * self->form};
    if (self->form == SF_JOINT_BINS)
        stage_roots(self, bins, slab->row_bytes, s, rows, staged);
    else if (self->form == SF_PACKED_BINS)
        self->kernels->stage_packed(bins, slab->row_bytes, entries, sf_span_rows(rows),
                                    self->g_shift, staged);
    else
        self->kernels->stage_wide(bins, slab->row_bytes, entries, sf_span_rows(rows),
                                  self->states[s].gradients + self->tree->output * shard->stride,
                                  self->tree->scale, staged);
}

/* Passes take a few lanes each, whose bins fit the first-level cache. Joint bins would need so many
 * passes that they are better left in the second. */
static size_t count_passes(const sf_cpu *self, const sf_slab *slab, size_t lanes)
{
    if (lanes == 0) return 0;
    const size_t words = self->form == SF_JOINT_BINS ? 1 : self->form,
                 bytes = slab->lane_bins * lanes / slab->lanes * words * sizeof(uint64_t);
    return sf_max((lanes - 1) / SF_PASS_WIDTH, (sf_max(bytes, 1) - 1) / PASS_BYTES) + 1;
}

static void add_staged(const sf_cpu *self, const sf_cpu_task *task, size_t staged,
                       sf_cpu_scratch *own)
{
    const sf_slab *slab = &self->slabs.items[task->slab];
    const sf_slab_choice *choice = &self->choices[task->slab];
    const sf_staged_rows rows = {own->rows, own->words};
    uint64_t *bins = sf_cpu_bins(self, own);
    const size_t passes = count_passes(self, slab, choice->lane_count);
    for (size_t pass = 0, first = 0; pass < passes; pass++) {
        const size_t width = (choice->lane_count - first) / (passes - pass);
        self->kernels->histogram(self->form, rows, staged, choice->lanes + first, width, bins);
        first += width;
    }
    if (choice->has_slots)
        self->kernels->sparse(self->form, rows, staged, slab->lanes, slab->slots, bins);
}

/* Stages rows from many spans into each batch, so that the kernel's prefetching runs unbroken. */
sf_cpu_outcome sf_cpu_run_task(sf_cpu *self, const sf_cpu_task *task, sf_cpu_scratch *own)
{
    const sf_slab *slab = &self->slabs.items[task->slab];
    const sf_span *spans = task->spans;
    size_t staged = 0, added = 0;
    for (size_t s = task->first; s < task->end; s++) {
        if (s + 2 < task->end) sf_cpu_prefetch_span(&self->states[s + 2], spans[s + 2]);
        for (sf_span part = {spans[s].begin, spans[s].begin}; part.end < spans[s].end;
             part.begin = part.end) {
            part.end = (uint16_t)sf_min(spans[s].end, part.begin + SF_STAGED_ROWS - staged);
            stage(self, slab, s, part, staged, own);
            staged += sf_span_rows(part);
            if (staged < SF_STAGED_ROWS) continue;
            add_staged(self, task, staged, own);
            added += staged;
            staged = 0;
            if (!self->g_shift || added % SF_PACKED_ROWS != 0) continue;
            sf_slab_unfold(slab, sf_cpu_bins(self, own), self->form);
            flush(self, task, false, own);
        }
    }
    add_staged(self, task, staged, own);
    sf_slab_unfold(slab, sf_cpu_bins(self, own), self->form);
    const bool holds_all = task->first == 0 && task->end == self->shard_count &&
                           (!self->g_shift || added < SF_PACKED_ROWS);
    if (self->is_alone && holds_all && self->form != SF_JOINT_BINS) return SF_SLAB_IN_SCRATCH;
    return flush(self, task, true, own) ? SF_SLAB_IN_BUILT : SF_SLAB_OPEN;
}

static void run_task(void *context, size_t t, size_t thread)
{
    sf_cpu *self = context;
    sf_cpu_run_task(self, &self->tasks[t], self->scratches[thread]);
}

static void run_tasks(sf_cpu *self)
{
    if (self->task_count > 0) sf_schedule_ranges(self->schedule, self->task_ends, run_task, self);
    self->task_count = 0;
}

sf_pair *sf_cpu_build(sf_backend *backend, const size_t *slots, size_t count)
{
    sf_cpu *self = (sf_cpu *)backend;
    plan_tasks(self, slots, count);
    self->histograms = self->root ? self->root : self->built;
    if (self->root) self->task_count = 0;
    self->root = NULL;
    if (self->is_alone) return NULL;
    run_tasks(self);
    return self->histograms;
}

static void choose_lanes(sf_cpu *self, const bool *features)
{
    for (size_t s = 0; s < self->slabs.count; s++)
        self->choices[s] = sf_slab_choose(&self->slabs.items[s], features);
}

void sf_cpu_take_plan(sf_cpu *self, const sf_tree_plan *plan)
{
    self->tree = plan;
    self->g_shift = plan->packed ? SF_PACKED_G_SHIFT : plan->counted ? SF_COUNTED_G_SHIFT : 0;
    self->form = self->g_shift ? SF_PACKED_BINS : SF_WIDE_BINS;
    choose_lanes(self, plan->features);
    for (size_t k = 0; k < self->foreseen_count; k++)
        if (plan == &self->foreseen[k]) self->root = self->roots + k * sf_cpu_bin_count(self);
}

/* An update of a joint bin costs about as much as two of a packed one. */
static bool roots_repay(const sf_cpu *self, const sf_tree_plan *plans, size_t count)
{
    const size_t features = self->shards->model->binning.count;
    size_t updates = 0;
    for (const sf_tree_plan *plan = plans; plan < plans + count; plan++) {
        if (!plan->packed || plan->sample.share < 1) return false;
        for (size_t f = 0; f < features; f++) updates += plan->features[f];
    }
    return updates > 2 * features &&
           SF_JOINT_BINS * sf_cpu_bin_count(self) * sizeof(sf_pair) <= SF_ROOT_BUDGET;
}

/* All roots have the same rows, so one pass over them serves several trees. */
void sf_cpu_foresee(sf_backend *backend, const sf_tree_plan *plans, size_t count)
{
    _Static_assert((int)SF_FORESEEN_TREES == (int)SF_JOINT_BINS, "a word for each tree");
    sf_cpu *self = (sf_cpu *)backend;
    self->foreseen_count = 0;
    if (!roots_repay(self, plans, count)) return;
    if (!self->roots)
        self->roots =
            sf_arena_alloc(&self->arena, SF_JOINT_BINS * sf_cpu_bin_count(self), sizeof(sf_pair));
    self->foreseen = self->tree = plans;
    self->foreseen_count = count;
    self->form = SF_JOINT_BINS;
    self->g_shift = SF_PACKED_G_SHIFT;
    choose_lanes(self, NULL);
    for (size_t s = 0; s < self->shard_count; s++)
        sf_cpu_spans(self, 0)[s] = (sf_span){0, (uint16_t)self->training[s].count};
    plan_tasks(self, &(size_t){0}, 1);
    run_tasks(self);
}
