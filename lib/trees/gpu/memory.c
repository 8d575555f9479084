/* The GPU back end's arrays: how large they are, and how rows get there and margins back. */
#include "trees/gpu/state.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

/* Both halves of the entries are numbered in 32 bits. */
enum { MOST_ROWS = INT32_MAX };

/* A tree of depth 14 has fewer. */
enum { FIRST_NODES = 1 << 15 };

/* Of bins that are on their way to the card. */
enum { STAGED_BYTES = 16 << 20 };

static void size_arrays(const sf_gpu_extent *extent, size_t bytes[SF_GPU_ARRAY_COUNT])
{
    const size_t rows = extent->rows, training = extent->training_rows, outputs = extent->outputs,
                 runs = rows / SF_GROUP_ITEMS + extent->shards, nodes = 2 * extent->batch;
    bytes[SF_GPU_BINS] = rows * sf_gpu_row_bytes(extent);
    bytes[SF_GPU_MARGINS] = outputs * rows * sizeof(double);
    bytes[SF_GPU_TARGETS] = rows * sizeof(double);
    bytes[SF_GPU_WEIGHTS] = extent->has_weights ? rows * sizeof(double) : 0;
    bytes[SF_GPU_DRAWS] = extent->has_draws ? training * sizeof(uint16_t) : 0;
    bytes[SF_GPU_GRADIENTS] = outputs * training * sizeof(sf_gradient);
    bytes[SF_GPU_FIXED] = training * sizeof(sf_pair);
    bytes[SF_GPU_ENTRIES] = 2 * training * sizeof(uint32_t);
    bytes[SF_GPU_RUNS] = runs * sizeof(sf_run);
    bytes[SF_GPU_FIRST_RUNS] = (extent->shards + 1) * sizeof(uint32_t);
    bytes[SF_GPU_RUN_SUMS] = runs * outputs * sizeof(sf_loss_sums);
    bytes[SF_GPU_SHARD_SUMS] = extent->shards * outputs * sizeof(sf_loss_sums);
    bytes[SF_GPU_SCALES] = outputs * sizeof(sf_scale);
    bytes[SF_GPU_ALPHAS] = outputs * sizeof(double);
    bytes[SF_GPU_SIZE_COUNTS] = SF_SIZE_CLASSES * sizeof(uint32_t);
    bytes[SF_GPU_FEATURES] = extent->features * sizeof(sf_feature_facts);
    bytes[SF_GPU_WANTED] = extent->features * sizeof(bool);
    bytes[SF_GPU_ROW_TASKS] = extent->batch * sizeof(sf_row_task);
    bytes[SF_GPU_SEARCH_TASKS] = nodes * sizeof(sf_search_task);
    bytes[SF_GPU_BUILT] = extent->batch * extent->bins * sizeof(sf_pair);
    bytes[SF_GPU_STORES] = extent->stores * extent->own_bins * sizeof(sf_pair);
    bytes[SF_GPU_CANDIDATES] = nodes * extent->own_features * sizeof(sf_split);
    bytes[SF_GPU_SPLITS] = nodes * sizeof(sf_split);
    bytes[SF_GPU_BRANCHES] = FIRST_NODES * sizeof(sf_branch);
    bytes[SF_GPU_VALUES] = FIRST_NODES * sizeof(double);
}

typedef struct {
    double total, largest;
} footprint;

static footprint footprint_of(const sf_gpu_extent *extent)
{
    size_t bytes[SF_GPU_ARRAY_COUNT];
    size_arrays(extent, bytes);
    footprint need = {0};
    for (size_t i = 0; i < SF_GPU_ARRAY_COUNT; i++)
        need = (footprint){need.total + (double)bytes[i], fmax(need.largest, (double)bytes[i])};
    return need;
}

/* Says that the trees need so much, and that the card has a `limit` of `allowed`. */
static sf_status refuse(const sf_gpu *gpu, double need, const char *what, const char *limit,
                        double allowed, sf_error *error)
{
    char *needed = sf_format_bytes(need), *has = sf_format_bytes(allowed);
    sf_fail(error, SF_INVALID,
            "the trees need about %s %s, and %s %s %s; spread the job over more cards, with a rank "
            "for each, or set [trees] device = cpu",
            needed, what, gpu->card.name, limit, has);
    free(has);
    free(needed);
    return error->status;
}

sf_status sf_gpu_check_room(const sf_gpu *gpu, const sf_gpu_extent *extent, sf_error *error)
{
    const footprint need = footprint_of(extent);
    const double share = gpu->card.bytes / (double)gpu->sharers;
    if (need.total > share)
        return refuse(gpu, need.total, "on each rank's card",
                      gpu->sharers > 1 ? "gives each rank that shares it" : "has", share, error);
    if (need.largest > gpu->card.largest_buffer)
        return refuse(gpu, need.largest, "in one array on each rank's card", "allows",
                      gpu->card.largest_buffer, error);
    if (extent->rows > MOST_ROWS)
        return sf_fail(error, SF_INVALID,
                       "a rank with a card takes at most %d rows, and one has %zu; use more ranks",
                       MOST_ROWS, extent->rows);
    return SF_OK;
}

/* In the order of the card's rows. */
static const sf_shard *shard_at(const sf_gpu_backend *self, size_t index)
{
    const sf_shard_list *lists = self->shards->lists;
    return index < lists[SF_TRAINING].count
               ? &lists[SF_TRAINING].items[index]
               : &lists[SF_HELD_OUT].items[index - lists[SF_TRAINING].count];
}

static sf_gpu_extent measure(const sf_shards *shards, sf_backend_plan plan)
{
    const size_t features = shards->model->binning.count, *starts = plan.bin_starts;
    sf_gpu_extent extent = {.features = features,
                            .outputs = shards->model->outputs,
                            .bins = starts[features],
                            .own_bins = starts[plan.end_feature] - starts[plan.first_feature],
                            .own_features = plan.end_feature - plan.first_feature,
                            .stores = plan.stores,
                            .batch = plan.batch};
    for (sf_use use = SF_TRAINING; use < SF_USE_COUNT; use++) {
        const sf_shard_list *list = &shards->lists[use];
        extent.shards += list->count;
        for (size_t s = 0; s < list->count; s++) {
            extent.rows += list->items[s].count;
            extent.has_weights = list->items[s].weights;
            extent.has_draws |= list->items[s].draws != NULL;
        }
        if (use == SF_TRAINING) extent.training_rows = extent.rows;
    }
    return extent;
}

static void send_features(const sf_gpu_backend *self)
{
    const sf_binning *binning = &self->shards->model->binning;
    sf_feature_facts *facts = sf_alloc(binning->count, sizeof *facts);
    for (size_t f = 0; f < binning->count; f++)
        facts[f] = (sf_feature_facts){
            self->plan.bin_starts[f], (uint32_t)binning->features[f].bin_count,
            sf_bins_are_unordered(&binning->features[f]), self->plan.directions[f]};
    sf_queue_write(self->queue, self->arrays[SF_GPU_FEATURES], 0, facts,
                   binning->count * sizeof *facts);
    sf_queue_finish(self->queue);
    free(facts);
}

static void send_runs(sf_gpu_backend *self)
{
    const size_t shards = self->extent.shards;
    sf_run *runs = sf_alloc(self->arrays[SF_GPU_RUNS].bytes, 1);
    uint32_t *first_runs = sf_alloc(shards + 1, sizeof *first_runs);
    for (size_t s = 0, begin = 0; s < shards; begin += shard_at(self, s++)->count) {
        const sf_shard *shard = shard_at(self, s);
        /* Draws count from the start of the shard, and not of the run. */
        for (size_t r = 0; r < shard->count; r += SF_GROUP_ITEMS)
            runs[self->runs++] =
                (sf_run){shard->first_row + (sf_row)(shard->draws ? 0 : r), (uint32_t)(begin + r),
                         (uint32_t)sf_min(shard->count - r, SF_GROUP_ITEMS)};
        first_runs[s + 1] = (uint32_t)self->runs;
    }
    self->training_runs = first_runs[self->shards->lists[SF_TRAINING].count];
    sf_queue_write(self->queue, self->arrays[SF_GPU_RUNS], 0, runs, self->runs * sizeof *runs);
    sf_queue_write(self->queue, self->arrays[SF_GPU_FIRST_RUNS], 0, first_runs,
                   (shards + 1) * sizeof *first_runs);
    sf_queue_finish(self->queue);
    free(first_runs);
    free(runs);
}

static void send_doubles(const sf_gpu_backend *self, sf_gpu_array array, size_t first,
                         const double *values, size_t count)
{
    sf_queue_write(self->queue, self->arrays[array], first * sizeof *values, values,
                   count * sizeof *values);
}

static void transpose(const sf_gpu_backend *self, const sf_shard *shard, uint8_t *rows)
{
    enum { RUN = 64 }; /* rows at a time, so that those being filled stay in cache */
    const size_t row_bytes = sf_gpu_row_bytes(&self->extent), features = self->extent.features;
    const sf_binned_rows bins = sf_shard_bins(shard);
#pragma omp parallel for num_threads(self->shards->context->team->threads)
    for (size_t first = 0; first < bins.count; first += RUN)
        for (size_t f = 0; f < features; f++)
            for (size_t r = first; r < sf_min(first + RUN, bins.count); r++)
                rows[r * row_bytes + f] = bins.columns[f * bins.stride + r];
}

static void send_rows(const sf_gpu_backend *self)
{
    const sf_gpu_extent *extent = &self->extent;
    const size_t row_bytes = sf_gpu_row_bytes(extent),
                 room = sf_max(STAGED_BYTES / row_bytes, self->shards->context->table->block_rows);
    uint8_t *staged = sf_alloc(room, row_bytes);
    for (size_t s = 0, begin = 0, used = 0; s < extent->shards; s++) {
        const sf_shard *shard = shard_at(self, s);
        if (used + shard->count > room) {
            sf_queue_finish(self->queue);
            used = 0;
        }
        transpose(self, shard, staged + used * row_bytes);
        sf_queue_write(self->queue, self->arrays[SF_GPU_BINS], begin * row_bytes,
                       staged + used * row_bytes, shard->count * row_bytes);
        send_doubles(self, SF_GPU_TARGETS, begin, shard->targets, shard->count);
        if (shard->weights) send_doubles(self, SF_GPU_WEIGHTS, begin, shard->weights, shard->count);
        if (shard->draws)
            sf_queue_write(self->queue, self->arrays[SF_GPU_DRAWS], begin * sizeof *shard->draws,
                           shard->draws, shard->count * sizeof *shard->draws);
        for (size_t k = 0; k < extent->outputs; k++)
            send_doubles(self, SF_GPU_MARGINS, k * extent->rows + begin,
                         shard->margins + k * shard->stride, shard->count);
        begin += shard->count;
        used += shard->count;
    }
    sf_queue_finish(self->queue);
    free(staged);
}

sf_status sf_gpu_load(sf_gpu_backend *self, sf_error *error)
{
    self->extent = measure(self->shards, self->plan);
    if (sf_gpu_check_room(self->gpu, &self->extent, error)) return error->status;
    size_t bytes[SF_GPU_ARRAY_COUNT];
    size_arrays(&self->extent, bytes);
    for (size_t i = 0; i < SF_GPU_ARRAY_COUNT; i++)
        if (!sf_queue_allocate(self->queue, bytes[i], &self->arrays[i]))
            return refuse(self->gpu, footprint_of(&self->extent).total, "on each rank's card",
                          "has less than that free of its", self->gpu->card.bytes, error);
    if (self->shards->context->team->size > 1)
        self->exchange = sf_queue_pin(self->queue, bytes[SF_GPU_BUILT]);
    send_features(self);
    send_runs(self);
    send_rows(self);
    return SF_OK;
}

static void regrow(sf_gpu_backend *self, sf_gpu_array array, size_t bytes)
{
    if (bytes <= self->arrays[array].bytes) return;
    sf_queue_free(self->queue, &self->arrays[array]);
    if (!sf_queue_allocate(self->queue, 2 * bytes, &self->arrays[array])) sf_allocated(NULL);
}

void sf_gpu_reserve_nodes(sf_gpu_backend *self, size_t nodes)
{
    regrow(self, SF_GPU_BRANCHES, nodes * sizeof(sf_branch));
    regrow(self, SF_GPU_VALUES, nodes * sizeof(double));
}

void sf_gpu_fetch_margins(sf_backend *backend)
{
    sf_gpu_backend *self = (sf_gpu_backend *)backend;
    if (!self->margins_are_ahead) return;
    for (size_t s = 0, begin = 0; s < self->extent.shards; begin += shard_at(self, s++)->count) {
        const sf_shard *shard = shard_at(self, s);
        for (size_t k = 0; k < self->extent.outputs; k++)
            sf_queue_read(self->queue, self->arrays[SF_GPU_MARGINS],
                          (k * self->extent.rows + begin) * sizeof(double),
                          shard->margins + k * shard->stride, shard->count * sizeof(double));
    }
    sf_queue_finish(self->queue);
    self->margins_are_ahead = false;
}
