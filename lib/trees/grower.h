/* Grows trees level by level, over the rows of all ranks.
 *
 * For a batch of splits it builds the histograms of the children with fewer rows, sums them across
 * ranks so that each rank receives those of its own features, subtracts them from the parents' for
 * the siblings, searches, and agrees on the best splits. That is three collectives, whose sizes do
 * not depend on the rows. Batches are taken depth first, which bounds the memory for histograms. */
#ifndef SF_TREES_GROWER_H
#define SF_TREES_GROWER_H

#include "trees/shards.h"
#include "trees/trees.h"

typedef struct sf_grower sf_grower;

/* Not collective. Gradients times `scale` must fit a float; its factors are powers of two. */
sf_grower *sf_grower_create(sf_shards *shards, const sf_tree_settings *settings, sf_scale scale);

/* Not collective. Accepts null. */
void sf_grower_destroy(sf_grower *grower);

/* Not collective. An upper bound on a rank's histograms. */
double sf_grower_bytes(size_t features, const sf_tree_settings *settings, size_t ranks);

/* Collective. Gives Σw·loss at the present margins, and prepares the gradients for the next tree.
 */
void sf_grower_evaluate(sf_grower *grower, sf_wide losses[SF_USE_COUNT]);

/* Collective. Follows an evaluation. Fills `tree`, the model's newest, and adds it to all margins.
 */
void sf_grower_grow(sf_grower *grower, sf_tree *tree);

/* Not collective. The power of two that brings numbers whose magnitudes add up to `mass` to
 * integers whose every sum fits 64 bits, however many they are. */
double sf_fixed_point_scale(sf_wide mass);

#endif
