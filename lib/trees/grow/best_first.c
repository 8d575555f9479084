#include "trees/grow/best_first.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* A leaf that waits for its turn to be split. */
typedef struct {
    sf_open_node own; /* without a slot or a store once it has children */
    bool has_children;
    sf_open_node children[2];
} waiting_node;

/* In rising order of merit. */
typedef struct {
    waiting_node **leaves;
    size_t count;
} leaf_queue;

static void enqueue(sf_grower *grower, leaf_queue *queue, sf_open_node open)
{
    if (!sf_node_has_split(grower, &open)) {
        sf_node_close(grower, &open);
        return;
    }
    size_t place = queue->count++;
    for (; place > 0; place--) {
        const sf_open_node *other = &queue->leaves[place - 1]->own;
        if (other->split.gain != open.split.gain ? other->split.gain < open.split.gain
                                                 : other->node > open.node)
            break;
        queue->leaves[place] = queue->leaves[place - 1];
    }
    queue->leaves[place] = sf_copy(&(waiting_node){.own = open}, 1, sizeof(waiting_node));
}

/* The leaf itself, or the children that have taken its place. Returns how many they are. */
static size_t open_nodes_of(waiting_node *leaf, sf_open_node **nodes)
{
    *nodes = leaf->has_children ? leaf->children : &leaf->own;
    return leaf->has_children ? 2 : 1;
}

static void close_leaf(sf_grower *grower, waiting_node *leaf)
{
    sf_open_node *nodes;
    for (size_t i = open_nodes_of(leaf, &nodes); i-- > 0;) sf_node_close(grower, &nodes[i]);
    free(leaf);
}

/* The least promising leaves give up theirs. */
static void free_two_stores(sf_grower *grower, const leaf_queue *queue)
{
    for (size_t k = 0; k < queue->count && grower->stores.count < 2; k++) {
        sf_open_node *nodes;
        for (size_t i = open_nodes_of(queue->leaves[k], &nodes); i-- > 0;)
            sf_node_give_up_store(grower, &nodes[i]);
    }
}

/* Opens the children of `best`, and in the same batch those of the leaves that will very likely
 * have their turn among the `remaining` splits. A node's best split does not depend on when it is
 * sought, so a wrong guess costs only time. */
static void open_ahead(sf_grower *grower, leaf_queue *queue, waiting_node *best, size_t remaining)
{
    enum { SPLITS_PER_GUESS = 3, GAIN_RATIO = 8, MOST_CANDIDATES = 4 * SF_MOST_AHEAD };
    free_two_stores(grower, queue);
    const size_t spare_slots = grower->slots.count - remaining,
                 most = best->own.store == SF_NOT_FOUND
                            ? 1
                            : sf_min(sf_min(grower->needs.batch, grower->stores.count),
                                     1 + spare_slots);
    waiting_node *chosen[SF_MOST_AHEAD] = {best};
    sf_open_node parents[SF_MOST_AHEAD] = {best->own}, children[2 * SF_MOST_AHEAD];
    size_t count = 1;
    const size_t candidates =
        sf_min(sf_min(queue->count, remaining / SPLITS_PER_GUESS), MOST_CANDIDATES);
    for (size_t k = 0; count < most && k < candidates; k++) {
        waiting_node *leaf = queue->leaves[queue->count - 1 - k];
        if (leaf->own.split.gain * GAIN_RATIO < best->own.split.gain) break;
        if (leaf->has_children || leaf->own.store == SF_NOT_FOUND ||
            !sf_node_may_grow(grower, &leaf->own))
            continue;
        chosen[count] = leaf;
        parents[count++] = leaf->own;
    }
    sf_node_open_children(grower, parents, count, children);
    for (size_t i = 0; i < count; i++) {
        chosen[i]->has_children = true;
        memcpy(chosen[i]->children, children + 2 * i, sizeof chosen[i]->children);
    }
}

void sf_grow_best_first(sf_grower *grower, sf_open_node root)
{
    const size_t most = (size_t)grower->settings->max_leaves;
    leaf_queue queue = {sf_alloc(most, sizeof(waiting_node *)), 0};
    enqueue(grower, &queue, root);
    for (size_t remaining = most - 1; queue.count > 0 && remaining > 0; remaining--) {
        waiting_node *best = queue.leaves[--queue.count];
        sf_node_record_split(grower, &best->own);
        if (remaining == 1 || !sf_node_may_grow(grower, &best->own)) {
            close_leaf(grower, best);
            continue;
        }
        if (!best->has_children) open_ahead(grower, &queue, best, remaining);
        sf_node_number_children(grower, &best->own, best->children);
        for (size_t i = 0; i < 2; i++) enqueue(grower, &queue, best->children[i]);
        free(best);
    }
    for (size_t i = 0; i < queue.count; i++) close_leaf(grower, queue.leaves[i]);
    free(queue.leaves);
}
