#include "trees/backend.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Rows staged for one call of the histogram kernel. */
enum { BATCH_ROWS = 1024 };

/* A histogram task is worth its final flush from this many rows; a thread gets about this many. */
enum { TASK_ROWS = 8192, TASKS_PER_THREAD = 8, LOCK_COUNT = 64 };

/* A slot's rows in one shard: positions in its indices and gradients. */
typedef struct {
    uint16_t begin, end;
} span;

typedef struct {
    sf_pair bins[SF_SLAB_WIDTH * SF_BIN_STRIDE]; /* zero between tasks */
    sf_pair pairs[BATCH_ROWS];
    const uint8_t *rows[BATCH_ROWS + SF_LOOKAHEAD];
    sf_gradient spare_gradients[SF_MAX_BLOCK_ROWS + 16];
    uint16_t spare_indices[SF_MAX_BLOCK_ROWS + 16];
} scratch;

struct sf_backend {
    const sf_shards *shards;
    const sf_kernels *kernels;
    const sf_shard *training;
    size_t shard_count, threads;
    const size_t *bin_starts;
    span *spans; /* [slots][shard_count] */
    scratch **scratches;
    omp_lock_t locks[LOCK_COUNT];
};

sf_backend *sf_backend_create(sf_shards *shards, const size_t *bin_starts, size_t slot_count)
{
    const sf_shard_list *training = &shards->lists[SF_TRAINING];
    const size_t threads = shards->context->team->threads;
    sf_backend *backend = sf_alloc(1, sizeof *backend);
    *backend = (sf_backend){.shards = shards,
                            .kernels = shards->context->kernels,
                            .training = training->items,
                            .shard_count = training->count,
                            .threads = threads,
                            .bin_starts = bin_starts,
                            .spans = sf_alloc(slot_count * training->count, sizeof(span)),
                            .scratches = sf_alloc(threads, sizeof(scratch *))};
    for (size_t i = 0; i < LOCK_COUNT; i++) omp_init_lock(&backend->locks[i]);
#pragma omp parallel num_threads(threads)
    backend->scratches[omp_get_thread_num()] = sf_alloc_aligned(1, sizeof(scratch));
    return backend;
}

void sf_backend_destroy(sf_backend *backend)
{
    if (!backend) return;
    for (size_t thread = 0; thread < backend->threads; thread++) free(backend->scratches[thread]);
    for (size_t i = 0; i < LOCK_COUNT; i++) omp_destroy_lock(&backend->locks[i]);
    free(backend->scratches);
    free(backend->spans);
    free(backend);
}

static span *spans_of(const sf_backend *backend, size_t slot)
{
    return backend->spans + slot * backend->shard_count;
}

static size_t span_rows(span rows)
{
    return (size_t)(rows.end - rows.begin);
}

static scratch *own_scratch(const sf_backend *backend)
{
    return backend->scratches[omp_get_thread_num()];
}

void sf_backend_evaluate(sf_backend *backend, sf_scale scale, sf_summary *sums)
{
    sf_gradient_kernel *kernel =
        backend->kernels->gradients[backend->shards->model->objective->loss];
    const sf_shard_list *held_out = &backend->shards->lists[SF_HELD_OUT];
#pragma omp parallel num_threads(backend->threads)
    {
        sf_sums *lane = &sums->lanes[omp_get_thread_num()].sums;
#pragma omp for schedule(guided) nowait
        for (size_t s = 0; s < backend->shard_count; s++) {
            const sf_shard *shard = &backend->training[s];
            const sf_loss_sums own = kernel(shard->margins, shard->targets, shard->weights,
                                            shard->count, scale, shard->gradients);
            sf_sums_add(lane, SF_TRAINING_LOSS, own.loss);
            sf_sums_add(lane, SF_GRADIENT_MASS, own.g);
            sf_sums_add(lane, SF_HESSIAN_MASS, own.h);
            const uint16_t count = (uint16_t)shard->count;
            for (uint16_t r = 0; r < count; r++) shard->indices[r] = r;
            spans_of(backend, 0)[s] = (span){0, count};
        }
#pragma omp for schedule(guided)
        for (size_t s = 0; s < held_out->count; s++) {
            const sf_shard *shard = &held_out->items[s];
            const sf_loss_sums own =
                kernel(shard->margins, shard->targets, shard->weights, shard->count, scale,
                       own_scratch(backend)->spare_gradients);
            sf_sums_add(lane, SF_VALIDATION_LOSS, own.loss);
        }
    }
}

/* One slab of one node's rows, in the shards from `first` up to `end`. */
typedef struct {
    size_t node, slab, first, end;
} histogram_task;

static size_t slot_rows(const sf_backend *backend, size_t slot)
{
    const span *spans = spans_of(backend, slot);
    size_t rows = 0;
    for (size_t s = 0; s < backend->shard_count; s++) rows += span_rows(spans[s]);
    return rows;
}

static histogram_task *plan_tasks(const sf_backend *backend, const size_t *slots, size_t count,
                                  size_t *task_count)
{
    const size_t slabs = backend->shards->slab_count;
    size_t total = 0;
    for (size_t node = 0; node < count; node++) total += slot_rows(backend, slots[node]) * slabs;
    const size_t task_rows = sf_max(total / (backend->threads * TASKS_PER_THREAD), TASK_ROWS);

    histogram_task *tasks = NULL;
    *task_count = 0;
    for (size_t node = 0; node < count; node++) {
        const span *spans = spans_of(backend, slots[node]);
        for (size_t first = 0, end = 0; first < backend->shard_count; first = end) {
            size_t rows = 0;
            for (; end < backend->shard_count && rows < task_rows; end++)
                rows += span_rows(spans[end]);
            for (size_t slab = 0; rows > 0 && slab < slabs; slab++) {
                tasks = sf_grow(tasks, *task_count, sizeof *tasks);
                tasks[(*task_count)++] = (histogram_task){node, slab, first, end};
            }
        }
    }
    return tasks;
}

/* Deep in a tree a span is a few cache lines, too short for the hardware to fetch ahead. */
static void prefetch_span(const sf_shard *shard, span rows)
{
    const size_t end = sf_min(rows.end, (size_t)rows.begin + 128);
    for (size_t i = rows.begin; i < end; i += 8) __builtin_prefetch(shard->gradients + i);
    for (size_t i = rows.begin; i < end; i += 32) __builtin_prefetch(shard->indices + i);
}

/* Stages rows from many spans into each batch, so that the kernel's prefetching runs unbroken. */
static void accumulate(const sf_backend *backend, const histogram_task *task, const span *spans,
                       sf_scale scale, scratch *own)
{
    const sf_slab *slab = &backend->shards->slabs[task->slab];
    size_t staged = 0;
    for (size_t s = task->first; s < task->end; s++) {
        const sf_shard *shard = &backend->training[s];
        if (s + 2 < task->end) prefetch_span(shard + 2, spans[s + 2]);
        for (size_t next = spans[s].begin, step; next < spans[s].end; next += step) {
            step = sf_min(spans[s].end - next, BATCH_ROWS - staged);
            backend->kernels->stage_rows(
                shard->rows + slab->offset * shard->stride, slab->row_bytes, shard->indices + next,
                shard->gradients + next, step, scale, own->rows + staged, own->pairs + staged);
            staged += step;
            if (staged < BATCH_ROWS) continue;
            backend->kernels->histogram(own->rows, own->pairs, staged, slab->width, own->bins);
            staged = 0;
        }
    }
    backend->kernels->histogram(own->rows, own->pairs, staged, slab->width, own->bins);
}

static void flush(sf_backend *backend, const histogram_task *task, size_t count, scratch *own,
                  sf_pair *histograms)
{
    const sf_slab *slab = &backend->shards->slabs[task->slab];
    omp_lock_t *lock =
        &backend->locks[(task->node * backend->shards->slab_count + task->slab) % LOCK_COUNT];
    omp_set_lock(lock);
    for (size_t f = 0; f < slab->width; f++) {
        const size_t *starts = backend->bin_starts + slab->first + f, bins = starts[1] - starts[0];
        sf_pair *restrict from = own->bins + f * SF_BIN_STRIDE;
        sf_pair *restrict to = histograms + starts[0] * count + task->node * bins;
        for (size_t bin = 0; bin < bins; bin++) to[bin] = sf_pair_add(to[bin], from[bin]);
        memset(from, 0, bins * sizeof *from);
    }
    omp_unset_lock(lock);
}

void sf_backend_histograms(sf_backend *backend, const size_t *slots, size_t count, sf_scale scale,
                           sf_pair *histograms)
{
    const size_t *starts = backend->bin_starts;
    size_t task_count;
    histogram_task *tasks = plan_tasks(backend, slots, count, &task_count);
#pragma omp parallel num_threads(backend->threads)
    {
#pragma omp for
        for (size_t f = 0; f < backend->shards->model->binning.count; f++)
            memset(histograms + starts[f] * count, 0,
                   (starts[f + 1] - starts[f]) * count * sizeof *histograms);
#pragma omp for schedule(dynamic) nowait
        for (size_t t = 0; t < task_count; t++) {
            accumulate(backend, &tasks[t], spans_of(backend, slots[tasks[t].node]), scale,
                       own_scratch(backend));
            flush(backend, &tasks[t], count, own_scratch(backend), histograms);
        }
    }
    free(tasks);
}

void sf_backend_divide(sf_backend *backend, const sf_division *divisions, size_t count,
                       int64_t *surplus)
{
#pragma omp parallel for num_threads(backend->threads) schedule(guided)
    for (size_t s = 0; s < backend->shard_count; s++) {
        const sf_shard *shard = &backend->training[s];
        scratch *own = own_scratch(backend);
        for (const sf_division *division = divisions; division < divisions + count; division++) {
            span *left = &spans_of(backend, division->slot)[s];

            const size_t kept = backend->kernels->partition(
                shard->columns + division->feature * shard->stride, &division->goes_left,
                span_rows(*left), shard->indices + left->begin, shard->gradients + left->begin,
                own->spare_indices, own->spare_gradients);
            const uint16_t middle = (uint16_t)(left->begin + kept);
            spans_of(backend, division->right_slot)[s] = (span){middle, left->end};
            left->end = middle;
        }
    }
    for (size_t i = 0; i < count; i++)
        surplus[i] = (int64_t)slot_rows(backend, divisions[i].slot) -
                     (int64_t)slot_rows(backend, divisions[i].right_slot);
}

void sf_backend_settle(sf_backend *backend, const sf_settlement *settlements, size_t count)
{
#pragma omp parallel for num_threads(backend->threads) schedule(guided)
    for (size_t s = 0; s < backend->shard_count; s++) {
        const sf_shard *shard = &backend->training[s];

        for (const sf_settlement *leaf = settlements; leaf < settlements + count; leaf++) {
            const span rows = spans_of(backend, leaf->slot)[s];

            backend->kernels->settle(shard->columns + leaf->feature * shard->stride,
                                     &leaf->goes_left, span_rows(rows), shard->indices + rows.begin,
                                     leaf->values, shard->margins);
        }
    }
}

void sf_backend_follow_tree(sf_backend *backend)
{
    const sf_forest *forest = &backend->shards->model->forest;
    const sf_shard_list *held_out = &backend->shards->lists[SF_HELD_OUT];
#pragma omp parallel for num_threads(backend->threads) schedule(guided)
    for (size_t s = 0; s < held_out->count; s++) {
        const sf_shard *shard = &held_out->items[s];
        sf_forest_walk(forest, forest->count - 1, backend->kernels, shard->columns, shard->stride,
                       shard->count, shard->margins);
    }
}
