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

    /* Set by sf_tree_finish. The first splits are taken as steps, and any below them row by row. */
    size_t depth, step_count, depth_after_steps;
    sf_step *steps;
    uint32_t *label_nodes; /* [step_count + 1] */
} sf_tree;

void sf_tree_free(sf_tree *tree);

/* Adds a leaf, and returns its index. */
size_t sf_tree_add_leaf(sf_tree *tree, double value, double cover);

static inline bool sf_tree_is_leaf(const sf_tree *tree, size_t node)
{
    return tree->branches[node].left == node;
}

/* After the last split, and before the next two. */
void sf_tree_finish(sf_tree *tree);

/* Some rows' bins. Each column can be read up to a multiple of SF_LABEL_RUN. */
typedef struct {
    const uint8_t *columns; /* [features][stride] */
    size_t stride, count;
} sf_binned_rows;

void sf_tree_find_leaves(const sf_tree *tree, const sf_kernels *kernels, sf_binned_rows rows,
                         uint32_t *leaves);

/* Adds each row's leaf to its margin. */
void sf_tree_add(const sf_tree *tree, const sf_kernels *kernels, sf_binned_rows rows,
                 double *margins);

#endif
