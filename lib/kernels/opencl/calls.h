/* What the host and the OpenCL kernels pass each other. Every kernel takes one of the sf_*_call
 * structures and then buffers, and runs in work-groups of SF_GROUP_ITEMS items. No structure has
 * padding, so both compilers lay it out alike.
 *
 * A rank's rows are numbered from 0, those for training first. On the device they have:
 *   bins       [rows][row_bytes]
 *   margins    [outputs][rows]
 *   gradients  [outputs][training_rows]
 *   fixed      [training_rows] of the growing tree: see sf_encoding
 *   entries    [2][training_rows] row numbers. Those of a node lie together in one half, and
 *              dividing it moves them to the same places in the other. */
#ifndef SF_KERNELS_OPENCL_CALLS_H
#define SF_KERNELS_OPENCL_CALLS_H

#include "kernels/choice.h"
#include "kernels/losses.h"
#include "kernels/sampling.h"

enum {
    SF_GROUP_ITEMS = 256, /* an item for each bin, and for each row of a run of losses */
    SF_TEAM_ITEMS = 16,   /* a group adds or compares in two steps of this many */
    SF_ITEM_ROWS = 8,
    SF_GROUP_ROWS = SF_GROUP_ITEMS * SF_ITEM_ROWS, /* that a group enters or divides */

    /* A group's histograms have this many words for each bin, one in each bank of local memory.
     * That is room for so many features. */
    SF_BANKS = 32,
    SF_NARROW_WIDTH = SF_BANKS / 2,
    SF_WIDE_WIDTH = SF_BANKS / 4,

    /* So many packed gradients add up within a word. */
    SF_MOST_PIECE_ROWS = 1 << (31 - SF_PACKED_G_BITS),
    SF_PIECE_COUNT_BITS = 32 - SF_PACKED_G_BITS
};

/* What a row has in `fixed`: an sf_pair; an sf_entry without its index; or, where every hessian is
 * 1, that in the lowest SF_PIECE_COUNT_BITS of 64 and the gradient above. */
typedef enum { SF_WIDE, SF_PACKED, SF_COUNTED } sf_encoding;

/* Up to SF_GROUP_ITEMS rows of one shard. `first_row` is what sf_is_sampled knows the first by. */
typedef struct {
    int64_t first_row;
    uint32_t begin, count;
} sf_run;

/* Of a run or a shard, and one output. A shard's whole loss is with its first output. */
typedef struct {
    double loss;
    sf_gradient_sizes sizes;
} sf_loss_sums;

typedef struct {
    uint64_t first_bin;
    uint32_t bin_count, has_levels;
    double direction;
} sf_feature_facts;

/* A node's rows. They are cut into pieces, which are numbered through all nodes of a call. */
typedef struct {
    uint32_t first_piece, count;
    uint32_t from, to;  /* places in the entries */
    uint32_t placed[2]; /* start as 0, and count the rows that have gone left and right */
    uint32_t feature;
    sf_bin_set goes_left;
} sf_row_task;

#define SF_NO_STORE UINT64_MAX

typedef struct {
    uint64_t is_present, store;
    sf_bounds bounds;
} sf_search_task;

typedef struct {
    double parameter;
    uint32_t loss, outputs, rows, training_rows, has_weights, shards;
} sf_evaluate_call;

typedef struct {
    sf_gradient_sample sample;
    uint32_t output, training_rows, has_draws, unused;
} sf_survey_call;

typedef struct {
    sf_scale scale;
    sf_row_sample sample;
    sf_gradient_sample by_gradient;
    uint32_t output, training_rows, runs, encoding, has_draws, unused;
} sf_enter_call;

typedef struct {
    uint32_t nodes, row_bytes;
} sf_divide_call;

typedef struct {
    uint32_t nodes, row_bytes, features, slabs, piece_rows, encoding;
} sf_build_call;

typedef struct {
    sf_split_rules rules;
    uint64_t store_bins;
    uint32_t sibling_sets, first_feature, features, unused;
} sf_search_call;

typedef struct {
    uint32_t rows, row_bytes, output;
} sf_add_call;

typedef struct {
    uint64_t seed;
} sf_probe_call;

/* The features whose histograms a group builds. */
static inline uint32_t sf_slab_width(uint32_t encoding)
{
    return encoding == SF_WIDE ? SF_WIDE_WIDTH : SF_NARROW_WIDTH;
}

/* A number that depends on how every kind of operation in the shared headers is rounded. */
static inline uint64_t sf_probe_of(uint64_t seed, uint64_t item)
{
    const double margin = 16 * sf_random_uniform(seed, item) - 8;
    const sf_row_loss row = sf_logistic_loss(margin, 1, 0);
    const sf_gradient gradient = {(float)row.g, (float)row.h};
    const sf_scale scale = {1e5, 1e5};
    const sf_gradient_sample sample = {.g_scale = 1.7f, .h_scale = 2.3f, .threshold = 5};
    return sf_mix(sf_bits_of(row.loss)) + sf_bits_of(sf_reweighted(sample, gradient).g) +
           sf_bits_of(row.g) + sf_entry_of(0, gradient, scale);
}

#endif
