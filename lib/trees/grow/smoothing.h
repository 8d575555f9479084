/* Hierarchical shrinkage: the fewer rows a split rests on, the less of its steps a tree takes. A
 * small leaf so leans towards its ancestors, where `l2` would pull it towards 0. Not collective. */
#ifndef SF_TREES_GROW_SMOOTHING_H
#define SF_TREES_GROW_SMOOTHING_H

#include "model/trees/tree.h"

/* A split of a node that has this `share` of the root's cover keeps half of its steps. With 0 or
 * NaN, the tree stays as it is. */
void sf_tree_smooth(sf_tree *tree, double share);

#endif
