#include "trees/grow/smoothing.h"

#include <stdlib.h>

#include "core/memory.h"

void sf_tree_smooth(sf_tree *tree, double share)
{
    const double half = share * *tree->covers;
    if (!(half > 0)) return;
    double *values = tree->values, *raw = sf_copy(values, tree->node_count, sizeof *raw);
    for (size_t node = 0; node < tree->node_count; node++) {
        if (sf_tree_is_leaf(tree, node)) continue;
        const double kept = tree->covers[node] / (tree->covers[node] + half);
        const size_t left = tree->branches[node].left;
        for (size_t child = left; child <= left + 1; child++)
            values[child] = values[node] + kept * (raw[child] - raw[node]);
    }
    free(raw);
}
