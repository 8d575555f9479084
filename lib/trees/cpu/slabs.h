/* The training rows' bins once more, row by row, as the CPU's histogram kernels want them.
 *
 * Neighbouring features form a slab. Its row is a few bytes, or lanes, and perhaps a few slots, and
 * a histogram costs one update for each. So features with few bins share a lane, and those that
 * nearly always have one usual bin get none: only their unusual bins are listed, in the slots. Sums
 * are exact, so no result depends on this layout, and each rank chooses its own. Nothing here is
 * collective. */
#ifndef SF_TREES_CPU_SLABS_H
#define SF_TREES_CPU_SLABS_H

#include "core/arena.h"
#include "trees/shards.h"

typedef enum { SF_OWN_LANE, SF_SHARED_LANE, SF_IN_SLOTS } sf_slab_storage;

/* A feature with a lane adds (its bin − lowest)·place to it, which is below radix·place. */
typedef struct {
    size_t feature;
    sf_slab_storage storage;
    size_t lowest, radix, lane, place;
    uint8_t usual;
} sf_slab_member;

typedef struct {
    size_t first, width;                   /* features */
    sf_slab_member members[SF_SLAB_WIDTH]; /* those of one lane by rising place */
    size_t bin_offsets[SF_SLAB_WIDTH];     /* where each feature's sums end up, in bins */
    size_t lanes, lane_bins, slots;
    size_t row_bytes, offset; /* see sf_slab_rows */
} sf_slab;

typedef struct {
    sf_slab *items; /* release with free() */
    size_t count, row_bytes;
} sf_slabs;

/* Where a slab's rows, [count][row_bytes], start among the encoded slabs of a shard. */
static inline size_t sf_slab_rows(const sf_slab *slab, const sf_shard *shard)
{
    return slab->offset * sf_bin_stride(shard->count);
}

/* For these shards only. */
sf_slabs sf_slabs_plan(const sf_binning *binning, const sf_shard_list *shards, size_t threads);

/* What of a slab holds the features that a tree may split on. */
typedef struct {
    uint8_t lanes[SF_SLAB_WIDTH]; /* rising */
    size_t lane_count;
    bool has_slots;
} sf_slab_choice;

/* `features` is [all features], or null for all of them. */
sf_slab_choice sf_slab_choose(const sf_slab *slab, const bool *features);

/* For each row on average, whatever the data. */
size_t sf_slabs_most_bytes(size_t features);

/* Sets unusual[r] to how many of a row's features belong in the slots. */
void sf_slab_count_unusual(const sf_slab *slab, const sf_shard *shard, uint8_t *unusual);

/* Of the overflow list for a row with so many unusual bins; 0 if they fit the slots. */
static inline size_t sf_overflow_list_bytes(size_t slots, size_t unusual)
{
    return unusual > slots ? (1 + unusual) * sizeof(uint16_t) : 0;
}

/* A shard's slabs, followed by their lists. */
uint8_t *sf_slabs_encode(const sf_slabs *slabs, const sf_shard *shard, sf_arena *arena);

/* From the sums as the kernels leave them to those of each feature, from its bin offset. All else
 * but the waste is emptied. `bins` is [SF_SLAB_BINS][form]. */
void sf_slab_unfold(const sf_slab *slab, uint64_t *bins, sf_bin_form form);

#endif
