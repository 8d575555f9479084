/* Grows a tree over the rows of all ranks, level by level or the best leaf first.
 *
 * For a batch of splits it builds the histograms of the children with fewer rows, sums them across
 * ranks so that each rank receives those of its own features, subtracts them from the parents' for
 * the siblings, searches, and agrees on the best splits. That is two collectives, whose sizes
 * hardly depend on the rows, and a third where the hessians do not show which child has fewer rows.
 * The memory for histograms is bounded: batches of a level are taken depth first, and a leaf that
 * waits its turn may have to give its histogram up. */
#ifndef SF_TREES_GROW_GROWER_H
#define SF_TREES_GROW_GROWER_H

#include "trees/grow/backend.h"

typedef struct sf_grower sf_grower;

/* These are not collective. `directions` is [features]. */
sf_grower *sf_grower_create(const sf_team *team, const sf_binning *binning,
                            const sf_tree_settings *settings, const double *directions);
void sf_grower_destroy(sf_grower *grower); /* accepts null */

/* What it will ask of a back end. */
sf_backend_plan sf_grower_needs(const sf_grower *grower);

/* Its slots, stores and batch alone, for features that have so many bins in all. */
sf_backend_plan sf_grower_count_needs(size_t bins, const sf_tree_settings *settings);

/* An upper bound on a rank's histograms, and on its slots for so many shards. */
double sf_grower_bytes(size_t features, const sf_tree_settings *settings, size_t ranks,
                       double shards);

/* Collective. Fills and finishes an empty `tree`. */
void sf_grower_grow(sf_grower *grower, sf_backend *backend, const sf_tree_plan *plan,
                    sf_tree *tree);

#endif
