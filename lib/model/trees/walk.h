/* Finished trees in the form that takes rows to their leaves. Nothing here is collective, and any
 * number of threads may use one walk. */
#ifndef SF_MODEL_TREES_WALK_H
#define SF_MODEL_TREES_WALK_H

#include "model/trees/tree.h"

typedef struct sf_walk sf_walk;

/* Tree t adds to output t % outputs. The walk keeps its own copy of all that it needs. */
sf_walk *sf_walk_create(const sf_tree *trees, size_t count, size_t outputs);

/* Accepts null. */
void sf_walk_destroy(sf_walk *walk);

/* Adds each row's leaves to its `margins`, [outputs][rows.stride], in the order of the trees. */
void sf_walk_add(const sf_walk *walk, const sf_kernels *kernels, sf_binned_rows rows,
                 double *margins);

/* For a walk of one tree: the node at which each row ends. */
void sf_walk_find_leaves(const sf_walk *walk, const sf_kernels *kernels, sf_binned_rows rows,
                         uint32_t *nodes);

#endif
