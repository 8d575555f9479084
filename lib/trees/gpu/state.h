/* What the files of the GPU back end share. kernels/opencl/calls.h describes the card's arrays. */
#ifndef SF_TREES_GPU_STATE_H
#define SF_TREES_GPU_STATE_H

#include "kernels/opencl/calls.h"
#include "trees/gpu/gpu.h"

typedef enum {
    SF_GPU_PROBE,
    SF_GPU_EVALUATE,
    SF_GPU_SUM_SHARDS,
    SF_GPU_SURVEY_ROWS,
    SF_GPU_ENTER_ROWS,
    SF_GPU_DIVIDE_ROWS,
    SF_GPU_BUILD_HISTOGRAMS,
    SF_GPU_SEARCH_FEATURES,
    SF_GPU_CHOOSE_SPLITS,
    SF_GPU_ADD_TREE,
    SF_GPU_KERNEL_COUNT
} sf_gpu_kernel;

/* Named as the kernels' arguments are. */
typedef enum {
    SF_GPU_BINS,
    SF_GPU_MARGINS,
    SF_GPU_TARGETS,
    SF_GPU_WEIGHTS,
    SF_GPU_DRAWS,
    SF_GPU_GRADIENTS,
    SF_GPU_FIXED,
    SF_GPU_ENTRIES,
    SF_GPU_RUNS,
    SF_GPU_FIRST_RUNS,
    SF_GPU_RUN_SUMS,
    SF_GPU_SHARD_SUMS,
    SF_GPU_SCALES,
    SF_GPU_ALPHAS,
    SF_GPU_SIZE_COUNTS,
    SF_GPU_FEATURES,
    SF_GPU_WANTED,
    SF_GPU_ROW_TASKS,
    SF_GPU_SEARCH_TASKS,
    SF_GPU_BUILT,
    SF_GPU_STORES,
    SF_GPU_CANDIDATES,
    SF_GPU_SPLITS,
    SF_GPU_BRANCHES, /* these two grow if a tree outgrows them */
    SF_GPU_VALUES,
    SF_GPU_ARRAY_COUNT
} sf_gpu_array;

/* A slot's rows: places in one half of the entries. */
typedef struct {
    uint32_t half, begin, count;
} sf_gpu_span;

/* The queue is idle between calls, but for the time from `build` to `search`. */
typedef struct {
    sf_backend base;
    sf_backend_plan plan;
    const sf_tree_plan *tree;
    const sf_shards *shards;
    const sf_gpu *gpu;
    sf_queue *queue;
    sf_gpu_extent extent;
    size_t runs, training_runs;
    bool margins_are_ahead; /* of the shards' */

    sf_card_buffer arrays[SF_GPU_ARRAY_COUNT];
    sf_card_buffer exchange;      /* with several ranks: pinned, for [batch] whole histograms */
    sf_gpu_span *spans;           /* [slots] */
    sf_row_task *row_tasks;       /* [batch] */
    sf_search_task *search_tasks; /* [batch][2] */
    sf_loss_sums *shard_sums;     /* [shards][outputs] */
} sf_gpu_backend;

static inline size_t sf_pieces_in(size_t count, size_t each)
{
    return (count + each - 1) / each;
}

static inline size_t sf_gpu_row_bytes(const sf_gpu_extent *extent)
{
    return sf_pieces_in(extent->features, SF_NARROW_WIDTH) * SF_NARROW_WIDTH;
}

static inline sf_encoding sf_gpu_encoding(const sf_tree_plan *plan)
{
    return plan->packed ? SF_PACKED : plan->counted ? SF_COUNTED : SF_WIDE;
}

static inline size_t sf_gpu_fixed_bytes(const sf_tree_plan *plan)
{
    return sf_gpu_encoding(plan) == SF_WIDE ? sizeof(sf_pair) : sizeof(uint64_t);
}

/* The place of the span's first entry. */
static inline uint32_t sf_gpu_place(const sf_gpu_backend *self, sf_gpu_span span)
{
    return span.half * (uint32_t)self->extent.training_rows + span.begin;
}

/* Allocates the arrays, and fills those that describe the rows and the features. */
sf_status sf_gpu_load(sf_gpu_backend *self, sf_error *error);

/* Makes room for a tree of so many nodes. */
void sf_gpu_reserve_nodes(sf_gpu_backend *self, size_t nodes);

void sf_gpu_fetch_margins(sf_backend *backend);
sf_pair *sf_gpu_build(sf_backend *backend, const size_t *slots, size_t count);
void sf_gpu_search(sf_backend *backend, const sf_siblings *sibling_sets, size_t count,
                   sf_split *splits);

#endif
