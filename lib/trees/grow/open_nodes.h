/* The steps by which a grower opens and splits the nodes of a tree, in whichever order it takes
 * them. Only those that open nodes are collective. */
#ifndef SF_TREES_GROW_OPEN_NODES_H
#define SF_TREES_GROW_OPEN_NODES_H

#include "trees/grow/backend.h"

/* The order of a tree's nodes depends on this. */
enum { SF_LARGEST_BATCH = 256 };

/* A leaf that might yet be split. */
typedef struct {
    size_t node, depth, slot;
    size_t store; /* or SF_NOT_FOUND */
    sf_bounds bounds;
    sf_split split;
} sf_open_node;

/* The numbers that are not in use, with the lowest on top. */
typedef struct {
    size_t *items, count;
} sf_number_stack;

typedef struct sf_grower {
    const sf_team *team;
    const sf_tree_settings *settings;
    sf_backend_plan needs;
    size_t *bin_starts;     /* [features + 1] */
    size_t *feature_starts; /* [ranks + 1] the features that each sf_team_part searches */
    size_t *word_starts;    /* [ranks + 1] scratch for the reduction */
    sf_number_stack slots, stores;

    /* Counting the children's rows before a batch takes a collective of its own. Else the child
     * with the lighter hessians is built, and the counts follow with the splits. */
    bool counts_first;
    int64_t saved_rows, lost_rows; /* in this tree: by counting, and of those by guessing */

    /* While a tree grows. */
    sf_backend *backend;
    const sf_tree_plan *plan;
    sf_tree *tree;
} sf_grower;

static inline size_t sf_depth_limit(const sf_tree_settings *settings)
{
    return settings->max_depth > 0 ? (size_t)settings->max_depth : SF_MAX_DEPTH;
}

/* Adds the root to the empty tree, and returns it with its best split. */
sf_open_node sf_node_open_root(sf_grower *grower);

/* Divides the parents' rows, and fills in their `children`, [count][2], with their best splits. As
 * its `node`, a left child gets 0 and a right one 1; see sf_node_number_children. A parent that has
 * no store must come alone. */
void sf_node_open_children(sf_grower *grower, const sf_open_node *parents, size_t count,
                           sf_open_node *children);

/* Whether its best split gains enough; and whether a child of that might split again. */
bool sf_node_has_split(const sf_grower *grower, const sf_open_node *open);
bool sf_node_may_grow(const sf_grower *grower, const sf_open_node *open);

/* Writes a node's split to the tree. */
void sf_node_record_split(const sf_grower *grower, const sf_open_node *open);

/* Once their parent's split is recorded. */
void sf_node_number_children(const sf_grower *grower, const sf_open_node *parent,
                             sf_open_node children[2]);

/* The histograms of both its children must then be built. */
void sf_node_give_up_store(sf_grower *grower, sf_open_node *open);

/* Gives up its slot too. */
void sf_node_close(sf_grower *grower, sf_open_node *open);

#endif
