/* The small values that trees are grown from. Also compiled as OpenCL C. */
#ifndef SF_KERNELS_TREE_TYPES_H
#define SF_KERNELS_TREE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/bits.h"

/* A bin fits a byte; bin 0 is for missing values. */
enum { SF_MAX_BINS = 256 };

typedef enum {
    SF_LOSS_SQUARED,
    SF_LOSS_ABSOLUTE,
    SF_LOSS_HUBER,
    SF_LOSS_QUANTILE,
    SF_LOSS_LOGISTIC,
    SF_LOSS_SOFTMAX,
    SF_LOSS_POISSON,
    SF_LOSS_GAMMA,
    SF_LOSS_TWEEDIE,
    SF_LOSS_GAUSSIAN,
    SF_LOSS_COUNT
} sf_loss;

/* A row's gradient and hessian, each times a power of two that keeps it in a float's range. */
typedef struct {
    float g, h;
} sf_gradient;

/* Gradients and hessians in fixed point, so that their sums are exact. */
typedef struct {
    int64_t g, h;
} sf_pair;

/* A number for each of the two. */
typedef struct {
    double g, h;
} sf_scale;

/* Of |g| and h. */
typedef struct {
    sf_scale mass, largest;
} sf_gradient_sizes;

/* A row of a node: from the lowest bit, its packed hessian, its index in its shard, and its packed
 * gradient. Without the index, such words add up field by field, as the hessians grow into the gap.
 */
typedef uint64_t sf_entry;

enum {
    SF_PACKED_H_BITS = 17,
    SF_PACKED_G_BITS = 18, /* and a sign */
    SF_INDEX_BITS = 14,
    SF_PACKED_G_SHIFT = SF_PACKED_H_BITS + SF_INDEX_BITS,
    SF_PACKED_ROWS = 1 << SF_INDEX_BITS
};

typedef struct {
    uint32_t words[SF_MAX_BINS / 32];
} sf_bin_set;

/* The weights that a leaf may have. */
typedef struct {
    double lowest, highest;
} sf_bounds;

typedef struct {
    sf_scale unit; /* what 1 in an sf_pair stands for */
    double l1, l2, min_child_weight;
    sf_bounds bounds;
    double direction; /* 1 if the right leaf must not be below the left, −1 for the reverse, or 0 */
} sf_split_rules;

/* A row whose bin is in `goes_left` moves to node `left`, any other to `left` + 1. A leaf sends
 * every bin to itself. */
typedef struct {
    uint32_t feature, left;
    sf_bin_set goes_left;
} sf_branch;

/* A random share of the training rows. */
typedef struct {
    uint64_t key;
    double share;
} sf_row_sample;

static inline bool sf_is_sampled(sf_row_sample sample, int64_t first_row, size_t r)
{
    return sample.share == 1 ||
           sf_random_uniform(sample.key, (uint64_t)first_row + r) < sample.share;
}

static inline bool sf_bin_set_has(const sf_bin_set *set, size_t bin)
{
    return set->words[bin / 32] >> (bin % 32) & 1;
}

static inline void sf_bin_set_add(sf_bin_set *set, size_t bin)
{
    set->words[bin / 32] |= (uint32_t)1 << (bin % 32);
}

static inline sf_pair sf_pair_add(sf_pair a, sf_pair b)
{
    return (sf_pair){a.g + b.g, a.h + b.h};
}

static inline sf_pair sf_pair_subtract(sf_pair a, sf_pair b)
{
    return (sf_pair){a.g - b.g, a.h - b.h};
}

static inline uint32_t sf_entry_index(sf_entry entry)
{
    return (uint32_t)entry >> SF_PACKED_H_BITS & (SF_PACKED_ROWS - 1);
}

/* To the nearest, for a number that is far below 2³¹. */
static inline int32_t sf_round_small(double value)
{
    return (int32_t)((value + 0x1.8p52) - 0x1.8p52);
}

static inline sf_entry sf_entry_of(size_t index, sf_gradient gradient, sf_scale scale)
{
    return (uint64_t)(int64_t)sf_round_small(gradient.g * scale.g) << SF_PACKED_G_SHIFT |
           (uint64_t)index << SF_PACKED_H_BITS | (uint32_t)sf_round_small(gradient.h * scale.h);
}

static inline sf_pair sf_pair_of(sf_gradient gradient, sf_scale scale)
{
    return (sf_pair){(int64_t)(gradient.g * scale.g), (int64_t)(gradient.h * scale.h)};
}

/* From an entry without its index, or a sum of such. */
static inline sf_pair sf_pair_unpack(uint64_t word)
{
    return (sf_pair){(int64_t)word >> SF_PACKED_G_SHIFT,
                     (int64_t)(word & (((uint64_t)1 << SF_PACKED_G_SHIFT) - 1))};
}

#endif
