/* What the files of the CPU back end share. */
#ifndef SF_TREES_CPU_CPU_H
#define SF_TREES_CPU_CPU_H

#include <omp.h>

#include "core/arena.h"
#include "model/trees/walk.h"
#include "trees/cpu/schedule.h"
#include "trees/cpu/slabs.h"
#include "trees/grow/backend.h"

enum { SF_STAGED_ROWS = 2048, SF_LOCK_COUNT = 64 };

/* The most bytes for the roots of foreseen trees. */
enum { SF_ROOT_BUDGET = 64 << 20 };

/* A slot's rows in one shard: positions in its entries. */
typedef struct {
    uint16_t begin, end;
} sf_span;

typedef struct {
    uint8_t *rows;          /* see slabs.h */
    sf_gradient *gradients; /* [outputs][stride] */
    sf_entry *entries;      /* those of each open node lie together, by rising index */
} sf_shard_state;

/* One slab of one node's rows, in the shards from `first` up to `end`. */
typedef struct {
    size_t node, slab;
    const sf_span *spans;
    size_t first, end;
} sf_cpu_task;

/* Of one slab of a node's histogram. */
typedef struct {
    size_t open_tasks;
    bool is_begun;
} sf_cpu_progress;

/* After a task: whether others still add to its slab, and if not, where that is. */
typedef enum { SF_SLAB_OPEN, SF_SLAB_IN_BUILT, SF_SLAB_IN_SCRATCH } sf_cpu_outcome;

/* A thread's own. The bins are zero between tasks, but for the waste. */
typedef struct {
    _Alignas(64) sf_pair running[2][SF_MAX_BINS]; /* of one feature, for each sibling */
    sf_pair converted[SF_MAX_BINS];
    _Alignas(64) uint64_t packed_bins[SF_SLAB_BINS];
    _Alignas(64) uint64_t wide_bins[SF_SLAB_BINS * SF_WIDE_BINS];
    _Alignas(64) uint64_t joint_bins[SF_SLAB_BINS * SF_JOINT_BINS];
    _Alignas(64) uint64_t words[SF_STAGED_ROWS * SF_JOINT_BINS];
    const uint8_t *rows[SF_STAGED_ROWS + SF_ROWS_AHEAD];
    sf_entry spares[SF_MAX_BLOCK_ROWS + 16];
    sf_split_search searches[2];
    sf_gradient_sizes sizes[SF_MAX_CLASSES];
    sf_arena arena;
} sf_cpu_scratch;

/* A node's running sums over the bins of each feature; see search.c. */
typedef struct {
    uint64_t *words; /* allocated at its first use */
    size_t rows;     /* of this rank */
} sf_cpu_store;

/* A tree that the margins still lack. */
typedef struct {
    sf_tree tree; /* a shallow copy */
    size_t output;
    sf_walk *walk; /* only while it is added */
} sf_cpu_addition;

typedef struct {
    sf_backend base;
    sf_backend_plan plan;
    const sf_shards *shards;
    const sf_kernels *kernels;
    sf_slabs slabs;
    size_t shard_count, threads;
    sf_schedule schedule;
    bool is_alone;            /* with no other rank to wait for */
    const sf_shard *training; /* [shard_count] */
    sf_shard_state *states;   /* [shard_count] */
    sf_span *spans;           /* [slots][shard_count] */
    sf_pair *built;           /* [batch] whole histograms */
    sf_cpu_store *stores;
    sf_split *candidates; /* [threads][2·batch] */
    sf_cpu_scratch **scratches;
    sf_arena arena; /* of the stores */
    sf_cpu_addition *additions;
    size_t addition_count;

    /* The tree; or while their roots are built, the first of the foreseen trees. */
    const sf_tree_plan *tree;
    sf_bin_form form;
    unsigned g_shift;        /* of its words; 0 if its bins are wide */
    sf_slab_choice *choices; /* [slabs] */

    const sf_tree_plan *foreseen;
    size_t foreseen_count;
    sf_pair *roots; /* [SF_JOINT_BINS] whole histograms of those trees */
    sf_pair *root;  /* among them, until the tree's first batch takes it; or null */

    /* The batch. If the rank is alone, `build` only plans it, and `search` does its tasks. */
    size_t node_count, task_count;
    size_t *node_rows;   /* [batch] */
    sf_pair *histograms; /* where it is built */
    sf_cpu_task *tasks;
    size_t *task_ends;         /* [threads] of the tasks that each begins with */
    sf_cpu_progress *progress; /* [batch][slabs] */
    omp_lock_t locks[SF_LOCK_COUNT];
} sf_cpu;

static inline sf_span *sf_cpu_spans(const sf_cpu *self, size_t slot)
{
    return self->spans + slot * self->shard_count;
}

static inline size_t sf_span_rows(sf_span rows)
{
    return (size_t)(rows.end - rows.begin);
}

static inline uint64_t *sf_cpu_bins(const sf_cpu *self, sf_cpu_scratch *own)
{
    return self->form == SF_PACKED_BINS ? own->packed_bins
           : self->form == SF_WIDE_BINS ? own->wide_bins
                                        : own->joint_bins;
}

/* The bins of all features. */
static inline size_t sf_cpu_bin_count(const sf_cpu *self)
{
    return self->plan.bin_starts[self->shards->model->binning.count];
}

/* Without the empty statement, GCC drops the calls of a function that does nothing but this. */
static inline void sf_cpu_prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* Deep in a tree a span is a few cache lines, too short for the hardware to fetch ahead. */
static inline void sf_cpu_prefetch_span(const sf_shard_state *state, sf_span rows)
{
    enum { MOST_ROWS = 256, LINE_ROWS = 64 / sizeof(sf_entry) };
    const size_t end = sf_min(rows.end, (size_t)rows.begin + MOST_ROWS);
    for (size_t i = rows.begin; i < end; i += LINE_ROWS) sf_cpu_prefetch(state->entries + i);
}

size_t sf_cpu_slot_rows(const sf_cpu *self, size_t slot);

/* Sets the tree, and how its histograms are built. */
void sf_cpu_take_plan(sf_cpu *self, const sf_tree_plan *plan);

sf_cpu_outcome sf_cpu_run_task(sf_cpu *self, const sf_cpu_task *task, sf_cpu_scratch *own);

/* The members of sf_backend. */
void sf_cpu_evaluate(sf_backend *backend, const sf_scale *scales, sf_summary *sums);
void sf_cpu_survey(sf_backend *backend, size_t output, sf_gradient_sample sample, int64_t *counts);
void sf_cpu_foresee(sf_backend *backend, const sf_tree_plan *plans, size_t count);
void sf_cpu_begin_tree(sf_backend *backend, const sf_tree_plan *plan);
void sf_cpu_divide(sf_backend *backend, const sf_division *divisions, size_t count,
                   int64_t *left_excess);
void sf_cpu_add_tree(sf_backend *backend, const sf_tree *tree, size_t output);
void sf_cpu_fetch_margins(sf_backend *backend);
sf_pair *sf_cpu_build(sf_backend *backend, const size_t *slots, size_t count);
void sf_cpu_search(sf_backend *backend, const sf_siblings *sibling_sets, size_t count,
                   sf_split *splits);

#endif
