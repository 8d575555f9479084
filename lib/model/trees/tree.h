/* One tree over bins. Nothing here is collective. */
#ifndef SF_MODEL_TREES_TREE_H
#define SF_MODEL_TREES_TREE_H

#include "kernels/kernels.h"

enum { SF_MAX_DEPTH = 64 };

/* Node 0 is the root, and children come after their parent. Starts as {0}. */
typedef struct {
    size_t node_count;
    sf_branch *branches;
    double *values; /* what a leaf adds to the margin; for a split, what it would add as a leaf */
    double *gains;  /* 0 for a leaf */
    double *covers; /* the sum of the hessians */
    size_t depth;   /* set by sf_tree_finish */
} sf_tree;

void sf_tree_free(sf_tree *tree);

/* Adds a leaf, and returns its index. */
size_t sf_tree_add_leaf(sf_tree *tree, double value, double cover);

/* So many leaves, which the caller is to join. No more can be added. */
sf_tree sf_tree_of_leaves(const double *values, const double *covers, size_t count);

static inline bool sf_tree_is_leaf(const sf_tree *tree, size_t node)
{
    return tree->branches[node].left == node;
}

/* For a split of numbers: the lowest bin that goes right, apart from that of missing values. */
static inline size_t sf_first_right_bin(const sf_branch *branch)
{
    size_t w = 0;
    uint32_t right = ~branch->goes_left.words[0] & ~UINT32_C(1);
    while (!right) right = ~branch->goes_left.words[++w];
    return 32 * w + (size_t)__builtin_ctz(right);
}

/* After the last split. */
void sf_tree_finish(sf_tree *tree);

/* Some rows' bins. Each column can be read up to a multiple of SF_LABEL_RUN. */
typedef struct {
    const uint8_t *columns; /* [features][stride] */
    size_t stride, count;
} sf_binned_rows;

/* At most so many of them, from `first`. */
static inline sf_binned_rows sf_binned_slice(sf_binned_rows rows, size_t first, size_t most)
{
    const size_t rest = rows.count - first;
    return (sf_binned_rows){rows.columns + first, rows.stride, rest < most ? rest : most};
}

static inline sf_bin_column sf_binned_column(sf_binned_rows rows, size_t column)
{
    return (sf_bin_column){rows.columns + column * rows.stride, rows.count};
}

#endif
