/* Grows a tree of up to `max_leaves`, always by the split that gains most. */
#ifndef SF_TREES_GROW_BEST_FIRST_H
#define SF_TREES_GROW_BEST_FIRST_H

#include "trees/grow/open_nodes.h"

/* The most leaves whose children are opened at once, or ahead of their turn. */
enum { SF_MOST_AHEAD = 32 };

/* Collective. Closes the root, and every node that it opens. */
void sf_grow_best_first(sf_grower *grower, sf_open_node root);

#endif
