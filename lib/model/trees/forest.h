/* A list of trees, and their stored form over values. Nothing here is collective. */
#ifndef SF_MODEL_TREES_FOREST_H
#define SF_MODEL_TREES_FOREST_H

#include "model/trees/binning.h"
#include "model/trees/tree.h"

/* Far above any leaf or first margin of a fitted model, and so that the sums and squares of stored
 * ones stay finite. */
#define SF_LARGEST_MARGIN 1e120

/* Starts as {0}. */
typedef struct {
    sf_tree *trees;
    size_t count;
} sf_forest;

/* Adds an empty tree. The pointer holds until the next one is added. */
sf_tree *sf_forest_add(sf_forest *forest);

/* Keeps the first `count` trees. */
void sf_forest_cut(sf_forest *forest, size_t count);
void sf_forest_free(sf_forest *forest);

void sf_forest_save(const sf_forest *forest, const sf_binning *binning, sf_record *group);
sf_status sf_forest_restore(sf_forest *forest, const sf_binning *binning, const sf_record *group,
                            sf_error *error);

#endif
