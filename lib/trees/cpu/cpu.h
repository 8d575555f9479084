/* What the files of the CPU back end share. */
#ifndef SF_TREES_CPU_CPU_H
#define SF_TREES_CPU_CPU_H

#include <omp.h>

#include "core/arena.h"
#include "trees/cpu/slabs.h"
#include "trees/grow/backend.h"

enum { SF_STAGED_ROWS = 2048, SF_LOCK_COUNT = 64 };

/* A slot's rows in one shard: positions in its entries. */
typedef struct {
    uint16_t begin, end;
} sf_span;

typedef struct {
    uint8_t *rows;          /* see slabs.h */
    sf_gradient *gradients; /* [outputs][stride] */
    sf_entry *entries;      /* those of each open node lie together */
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
    uint64_t packed_bins[SF_SLAB_BINS];
    sf_pair wide_bins[SF_SLAB_BINS];
    union {
        uint64_t words[SF_STAGED_ROWS];
        sf_pair pairs[SF_STAGED_ROWS];
    };
    const uint8_t *rows[SF_STAGED_ROWS + SF_LOOKAHEAD];
    sf_entry spares[SF_MAX_BLOCK_ROWS + 16];
    sf_split_search searches[2];
    sf_gradient_sizes sizes[SF_MAX_CLASSES];
    sf_arena arena;
} sf_cpu_scratch;

typedef struct {
    sf_backend base;
    sf_backend_plan plan;
    const sf_tree_plan *tree;
    unsigned g_shift; /* of its words; 0 if its bins are wide */
    const sf_shards *shards;
    const sf_kernels *kernels;
    sf_slabs slabs;
    size_t shard_count, threads;
    const sf_shard *training; /* [shard_count] */
    sf_shard_state *states;   /* [shard_count] */
    sf_span *spans;           /* [slots][shard_count] */
    sf_pair *built;           /* [batch] whole histograms */
    sf_pair **stores;         /* each is allocated at its first use */
    sf_split *candidates;     /* [threads][2·batch] */
    sf_cpu_scratch **scratches;
    sf_arena arena; /* of the stores */

    /* The batch. With no other rank to wait for, `build` only plans it, and `search` does it. */
    bool is_alone;
    size_t node_count, task_count;
    sf_cpu_task *tasks;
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

static inline sf_cpu_scratch *sf_cpu_scratch_of(const sf_cpu *self)
{
    return self->scratches[omp_get_thread_num()];
}

size_t sf_cpu_slot_rows(const sf_cpu *self, size_t slot);

sf_cpu_outcome sf_cpu_run_task(sf_cpu *self, const sf_cpu_task *task);

sf_pair *sf_cpu_build(sf_backend *backend, const size_t *slots, size_t count);
void sf_cpu_search(sf_backend *backend, const sf_siblings *sibling_sets, size_t count,
                   sf_split *splits);

#endif
