/* Grows the trees of several outputs, which within a round do not depend on each other.
 *
 * The back end foresees a few at a time. On a small table that one rank holds alone, each thread
 * grows trees of its own, since threads that share one mostly wait. No result depends on either. */
#ifndef SF_TREES_GROW_MULTI_GROWER_H
#define SF_TREES_GROW_MULTI_GROWER_H

#include "trees/grow/grower.h"

/* An upper bound on what the threads of a rank take for trees of their own. `grower_bytes` is that
 * of sf_grower_bytes. Not collective. */
double sf_multi_grower_bytes(size_t threads, double rows, size_t bins, double grower_bytes);

typedef struct sf_multi_grower sf_multi_grower;

/* These are not collective. All arguments are borrowed. */
sf_multi_grower *sf_multi_grower_create(const sf_shards *shards, const sf_tree_settings *settings,
                                        sf_grower *grower, sf_backend *backend);
void sf_multi_grower_destroy(sf_multi_grower *self); /* accepts null */

/* Collective. As sf_grower_grow, for each of `count` plans and trees. */
void sf_multi_grower_grow(sf_multi_grower *self, const sf_tree_plan *plans, size_t count,
                          sf_tree *trees);

#endif
