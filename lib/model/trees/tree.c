#include "model/trees/tree.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

void sf_tree_free(sf_tree *tree)
{
    free(tree->branches);
    free(tree->values);
    free(tree->gains);
    free(tree->covers);
}

static sf_branch leaf_at(size_t node)
{
    sf_branch leaf = {.left = (uint32_t)node};
    memset(&leaf.goes_left, 0xff, sizeof leaf.goes_left);
    return leaf;
}

sf_tree sf_tree_of_leaves(const double *values, const double *covers, size_t count)
{
    const sf_tree tree = {.node_count = count,
                          .branches = sf_resize(NULL, count, sizeof(sf_branch)),
                          .values = sf_copy(values, count, sizeof *values),
                          .gains = sf_alloc(count, sizeof(double)),
                          .covers = sf_copy(covers, count, sizeof *covers)};
    for (size_t node = 0; node < count; node++) tree.branches[node] = leaf_at(node);
    return tree;
}

size_t sf_tree_add_leaf(sf_tree *tree, double value, double cover)
{
    const size_t node = tree->node_count++;
    tree->branches = sf_grow(tree->branches, node, sizeof *tree->branches);
    tree->values = sf_grow(tree->values, node, sizeof(double));
    tree->gains = sf_grow(tree->gains, node, sizeof(double));
    tree->covers = sf_grow(tree->covers, node, sizeof(double));
    tree->branches[node] = leaf_at(node);
    tree->values[node] = value;
    tree->gains[node] = 0;
    tree->covers[node] = cover;
    return node;
}

static size_t height_of(const sf_tree *tree, size_t node)
{
    if (sf_tree_is_leaf(tree, node)) return 0;
    const size_t left = tree->branches[node].left;
    return 1 + sf_max(height_of(tree, left), height_of(tree, left + 1));
}

void sf_tree_finish(sf_tree *tree)
{
    assert(tree->node_count % 2 == 1);
    tree->depth = height_of(tree, 0);
}
