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

size_t sf_tree_add_leaf(sf_tree *tree, double value, double cover)
{
    const size_t node = tree->node_count++;
    tree->branches = sf_grow(tree->branches, node, sizeof *tree->branches);
    tree->values = sf_grow(tree->values, node, sizeof(double));
    tree->gains = sf_grow(tree->gains, node, sizeof(double));
    tree->covers = sf_grow(tree->covers, node, sizeof(double));
    tree->branches[node] = (sf_branch){.left = (uint32_t)node};
    memset(&tree->branches[node].goes_left, 0xff, sizeof(sf_bin_set));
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
