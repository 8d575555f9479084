/* Trees over bins, and their stored form over values. Nothing here is collective. */
#ifndef SF_TREES_FOREST_H
#define SF_TREES_FOREST_H

#include "trees/binning.h"

/* Node 0 is the root, and children come after their parent. Starts as {0}. */
typedef struct {
    size_t node_count, depth;
    sf_branch *branches;
    double *values; /* what a leaf adds to the margin; for a split, what it would add as a leaf */
    double *gains;  /* 0 for a leaf */
    double *covers; /* the sum of the hessians */
} sf_tree;

/* Adds a leaf, and returns its index. */
size_t sf_tree_add_leaf(sf_tree *tree, double value, double cover);

static inline bool sf_tree_is_leaf(const sf_tree *tree, size_t node)
{
    return tree->branches[node].left == node;
}

/* Starts as {0}. */
typedef struct {
    sf_tree *trees;
    size_t count;
} sf_forest;

/* Adds an empty tree. The pointer holds until the next one is added. */
sf_tree *sf_forest_add(sf_forest *forest);
void sf_forest_free(sf_forest *forest);

/* Adds the trees from `first` on, in order, to the margins. `bins` is [features][stride]. */
void sf_forest_walk(const sf_forest *forest, size_t first, const sf_kernels *kernels,
                    const uint8_t *bins, size_t stride, size_t count, double *margins);

void sf_forest_save(const sf_forest *forest, const sf_binning *binning, sf_record *group);
sf_status sf_forest_restore(sf_forest *forest, const sf_binning *binning, const sf_record *group,
                            sf_error *error);

#endif
