#include "trees/grow/grower.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/score.h"

/* The order of a tree's nodes depends on these. */
enum { HISTOGRAM_BUDGET = 256 << 20, LARGEST_BATCH = 256 };

/* With `max_leaves`, the most leaves whose children are opened at once, or ahead of their turn. */
enum { MOST_AHEAD = 32 };

/* Ranks guess the smaller children while that loses less than one part in so many of what knowing
 * them saves. */
enum { TOLERATED_LOSS = 32 };

/* A leaf that might yet be split. */
typedef struct {
    size_t node, depth, slot;
    size_t store; /* or SF_NOT_FOUND */
    sf_bounds bounds;
    sf_split split;
} open_node;

/* A leaf that waits for its turn to be split. */
typedef struct {
    open_node own; /* without a slot or a store once it has children */
    bool has_children;
    open_node children[2];
} waiting_node;

/* In rising order of merit. */
typedef struct {
    waiting_node **leaves;
    size_t count;
} leaf_queue;

/* The numbers that are not in use, with the lowest on top. */
typedef struct {
    size_t *items, count;
} number_stack;

struct sf_grower {
    const sf_team *team;
    const sf_tree_settings *settings;
    sf_backend_plan needs;
    size_t *bin_starts;     /* [features + 1] */
    size_t *feature_starts; /* [ranks + 1] the features that each sf_team_part searches */
    size_t *word_starts;    /* [ranks + 1] scratch for the reduction */
    number_stack slots, stores;

    /* Counting the children's rows before a batch takes a collective of its own. Else the child
     * with the lighter hessians is built, and the counts follow with the splits. */
    bool counts_first;
    int64_t saved_rows, lost_rows; /* in this tree: by counting, and of those by guessing */

    /* While a tree grows. */
    sf_backend *backend;
    const sf_tree_plan *plan;
    sf_tree *tree;
};

static size_t depth_limit(const sf_tree_settings *settings)
{
    return settings->max_depth > 0 ? (size_t)settings->max_depth : SF_MAX_DEPTH;
}

/* By level, each level of the descent holds up to two nodes for each split of a batch. */
sf_backend_plan sf_grower_count_needs(size_t bins, const sf_tree_settings *settings)
{
    const size_t depth = depth_limit(settings),
                 affordable = HISTOGRAM_BUDGET / (bins * sizeof(sf_pair)),
                 leaves = (size_t)settings->max_leaves;
    if (leaves > 0) {
        const size_t ahead = sf_min(sf_min(leaves / 4, affordable / 8), MOST_AHEAD);
        return (sf_backend_plan){.slots = leaves + ahead,
                                 .stores = sf_max(sf_min(affordable - ahead, leaves + ahead), 3),
                                 .batch = sf_max(ahead, 2)};
    }
    const size_t widest = (size_t)1 << sf_min(depth - 1, 16);
    const size_t batch = sf_max(
                     sf_min(affordable / (2 * depth + 1), sf_min(widest / 2, LARGEST_BATCH)), 1),
                 open = depth > 16 ? 2 * batch * depth : sf_min(2 * batch * depth, widest);
    return (sf_backend_plan){.slots = open, .stores = open, .batch = batch};
}

double sf_grower_bytes(size_t features, const sf_tree_settings *settings, size_t ranks,
                       double shards)
{
    const size_t bins = features * (size_t)settings->bins;
    const sf_backend_plan needs = sf_grower_count_needs(bins, settings);
    return (double)(bins * sizeof(sf_pair)) *
               ((double)needs.batch + (double)needs.stores / (double)sf_min(ranks, features)) +
           (double)(needs.slots * sizeof(uint32_t)) * shards;
}

static number_stack create_stack(size_t count)
{
    const number_stack stack = {sf_alloc(count, sizeof(size_t)), count};
    for (size_t i = 0; i < count; i++) stack.items[i] = count - 1 - i;
    return stack;
}

static size_t take(number_stack *stack)
{
    assert(stack->count > 0);
    return stack->items[--stack->count];
}

static void give_back(number_stack *stack, size_t *number)
{
    if (*number != SF_NOT_FOUND) stack->items[stack->count++] = *number;
    *number = SF_NOT_FOUND;
}

sf_grower *sf_grower_create(const sf_team *team, const sf_binning *binning,
                            const sf_tree_settings *settings, const double *directions)
{
    const size_t features = binning->count, ranks = team->size;
    size_t *bin_starts = sf_alloc(features + 1, sizeof(size_t)),
           *feature_starts = sf_alloc(ranks + 1, sizeof(size_t));
    for (size_t f = 0; f < features; f++)
        bin_starts[f + 1] = bin_starts[f] + binning->features[f].bin_count;
    for (size_t part = 1, f = 0; part <= ranks; part++) {
        while (f < features && bin_starts[f] * ranks < bin_starts[features] * part) f++;
        feature_starts[part] = f;
    }

    sf_backend_plan needs = sf_grower_count_needs(bin_starts[features], settings);
    needs.bin_starts = bin_starts;
    needs.first_feature = feature_starts[sf_team_part(team)];
    needs.end_feature = feature_starts[sf_team_part(team) + 1];
    needs.directions = directions;
    const sf_grower grower = {.team = team,
                              .settings = settings,
                              .needs = needs,
                              .bin_starts = bin_starts,
                              .feature_starts = feature_starts,
                              .word_starts = sf_alloc(ranks + 1, sizeof(size_t)),
                              .slots = create_stack(needs.slots),
                              .stores = create_stack(needs.stores)};
    /* Slot 0 is always the root's. */
    sf_grower *created = sf_copy(&grower, 1, sizeof grower);
    take(&created->slots);
    return created;
}

void sf_grower_destroy(sf_grower *grower)
{
    if (!grower) return;
    free(grower->stores.items);
    free(grower->slots.items);
    free(grower->word_starts);
    free(grower->feature_starts);
    free(grower->bin_starts);
    free(grower);
}

sf_backend_plan sf_grower_needs(const sf_grower *grower)
{
    return grower->needs;
}

void sf_bounds_divide(sf_bounds bounds, double direction, const double weights[2],
                      sf_bounds children[2])
{
    children[0] = children[1] = bounds;
    if (direction != 0)
        children[direction < 0].highest = children[direction > 0].lowest =
            (weights[0] + weights[1]) / 2;
}

static double weight_of(const sf_grower *grower, sf_pair sum, sf_bounds bounds)
{
    sf_split_rules rules = grower->plan->rules;
    rules.bounds = bounds;
    return sf_leaf_weight(sum, &rules);
}

static size_t add_node(const sf_grower *grower, sf_pair sum, sf_bounds bounds)
{
    return sf_tree_add_leaf(grower->tree,
                            grower->settings->learning_rate * weight_of(grower, sum, bounds),
                            sf_hessian(sum.h, &grower->plan->rules));
}

/* What the ranks agree on for a set of siblings. */
typedef struct {
    sf_split splits[2];
    int64_t left_excess;
} finding;

static void combine_findings(void *into, const void *from)
{
    finding *own = into;
    const finding *other = from;
    for (size_t k = 0; k < 2; k++) sf_split_keep_better(&own->splits[k], &other->splits[k]);
    own->left_excess += other->left_excess;
}

/* `splits` is [count][2]. Sums `left_excess`, [count], unless it is null. */
static void agree_on_splits(const sf_team *team, sf_split *splits, int64_t *left_excess,
                            size_t count)
{
    if (team->size == 1) return;
    finding *findings = sf_alloc(count, sizeof *findings);
    for (size_t i = 0; i < count; i++)
        findings[i] =
            (finding){{splits[2 * i], splits[2 * i + 1]}, left_excess ? left_excess[i] : 0};
    sf_team_combine(team, findings, count, sizeof *findings, combine_findings);
    for (size_t i = 0; i < count; i++) {
        memcpy(splits + 2 * i, findings[i].splits, sizeof findings[i].splits);
        if (left_excess) left_excess[i] = findings[i].left_excess;
    }
    free(findings);
}

/* Finds the best splits of `nodes`, [count][set_size]: one whose histogram is to be built, and in
 * a set of 2 its sibling, which has their parent's store. See agree_on_splits for `left_excess`. */
static void find_splits(sf_grower *grower, open_node *nodes, size_t count, size_t set_size,
                        int64_t *left_excess)
{
    assert(count <= grower->needs.batch && count <= LARGEST_BATCH);
    const sf_team *team = grower->team;
    size_t slots[LARGEST_BATCH] = {0};
    sf_siblings sibling_sets[LARGEST_BATCH];
    for (size_t i = 0; i < count; i++) {
        open_node *own = nodes + i * set_size;
        own->store =
            own->depth + 1 < depth_limit(grower->settings) ? take(&grower->stores) : SF_NOT_FOUND;
        slots[i] = own->slot;
        sibling_sets[i] = (sf_siblings){set_size,
                                        {own->store, own[set_size - 1].store},
                                        {own->bounds, own[set_size - 1].bounds}};
    }
    sf_pair *built = grower->backend->build(grower->backend, slots, count);
    for (size_t part = 0; part <= team->size; part++)
        grower->word_starts[part] = grower->bin_starts[grower->feature_starts[part]] * count *
                                    (sizeof(sf_pair) / sizeof(int64_t));
    sf_team_sum_scatter(team, (int64_t *)built, grower->word_starts);

    sf_split *splits = sf_alloc(2 * count, sizeof *splits);
    grower->backend->search(grower->backend, sibling_sets, count, splits);
    agree_on_splits(team, splits, left_excess, count);
    for (size_t i = 0; i < count * set_size; i++)
        nodes[i].split = splits[i / set_size * 2 + i % set_size];
    free(splits);
}

static bool right_is_lighter(const open_node *parent)
{
    return parent->split.left.h > parent->split.right.h;
}

/* Puts the child whose histogram is to be built first. */
static void make_children(const sf_grower *grower, const open_node *parent, size_t right_slot,
                          bool builds_right, open_node pair[2])
{
    const double weights[] = {weight_of(grower, parent->split.left, parent->bounds),
                              weight_of(grower, parent->split.right, parent->bounds)};
    sf_bounds bounds[2];
    sf_bounds_divide(parent->bounds, grower->needs.directions[parent->split.feature], weights,
                     bounds);
    pair[builds_right] = (open_node){
        .node = 0, .depth = parent->depth + 1, .slot = parent->slot, .bounds = bounds[0]};
    pair[!builds_right] =
        (open_node){.node = 1, .depth = parent->depth + 1, .slot = right_slot, .bounds = bounds[1]};
    pair[1].store = parent->store;
}

/* Puts the child with fewer rows first, on which the order of the tree's nodes depends. */
static void order_children(sf_grower *grower, const open_node *parent, int64_t left_excess,
                           open_node pair[2])
{
    const bool right_is_smaller = left_excess > 0;
    grower->saved_rows += llabs(left_excess);
    if (right_is_smaller != right_is_lighter(parent)) grower->lost_rows += llabs(left_excess);
    if (pair[0].node == right_is_smaller) return;
    const open_node larger = pair[0];
    pair[0] = pair[1];
    pair[1] = larger;
}

/* Divides the parents' rows, and fills in their `children`, [count][2], with their best splits. As
 * its `node`, a left child gets 0 and a right one 1; see number_children. */
static void open_children(sf_grower *grower, const open_node *parents, size_t count,
                          open_node *children)
{
    sf_division *divisions = sf_alloc(count, sizeof *divisions);
    int64_t left_excess[LARGEST_BATCH] = {0};
    for (size_t i = 0; i < count; i++)
        divisions[i] = (sf_division){parents[i].slot, take(&grower->slots),
                                     parents[i].split.feature, parents[i].split.goes_left};
    grower->backend->divide(grower->backend, divisions, count, left_excess);
    const bool has_counts = grower->counts_first || grower->team->size == 1;
    if (has_counts) sf_team_sum(grower->team, left_excess, count);

    for (size_t i = 0; i < count; i++) {
        assert(parents[i].store != SF_NOT_FOUND || count == 1);
        make_children(grower, &parents[i], divisions[i].right_slot,
                      has_counts ? left_excess[i] > 0 : right_is_lighter(&parents[i]),
                      children + 2 * i);
    }
    free(divisions);
    int64_t *uncounted = has_counts ? NULL : left_excess;
    if (parents->store == SF_NOT_FOUND)
        find_splits(grower, children, 2, 1, uncounted);
    else
        find_splits(grower, children, count, 2, uncounted);
    for (size_t i = 0; i < count; i++)
        order_children(grower, &parents[i], left_excess[i], children + 2 * i);
}

static bool has_split(const sf_grower *grower, const open_node *open)
{
    return open->split.gain > grower->settings->min_gain;
}

/* Whether a child of its split might split again. */
static bool may_grow(const sf_grower *grower, const open_node *open)
{
    const sf_split *split = &open->split;
    const int64_t heavier = split->left.h > split->right.h ? split->left.h : split->right.h;
    return open->depth + 1 < depth_limit(grower->settings) &&
           sf_hessian(heavier, &grower->plan->rules) >= 2 * grower->settings->min_child_weight;
}

/* Writes a node's split to the tree. */
static void record_split(const sf_grower *grower, const open_node *open)
{
    const sf_split *split = &open->split;
    const size_t left = add_node(grower, split->left, open->bounds);
    add_node(grower, split->right, open->bounds);
    sf_tree *tree = grower->tree;
    tree->branches[open->node] =
        (sf_branch){(uint32_t)split->feature, (uint32_t)left, split->goes_left};
    tree->gains[open->node] = split->gain;
}

/* Once their parent's split is recorded. */
static void number_children(const sf_grower *grower, const open_node *parent, open_node children[2])
{
    for (size_t i = 0; i < 2; i++) children[i].node += grower->tree->branches[parent->node].left;
}

static void close_node(sf_grower *grower, open_node *open)
{
    give_back(&grower->stores, &open->store);
    if (open->slot != 0) give_back(&grower->slots, &open->slot);
}

static void grow_by_level(sf_grower *grower, open_node *nodes, size_t count)
{
    size_t growing = 0;
    for (size_t i = 0; i < count; i++) {
        if (has_split(grower, &nodes[i])) record_split(grower, &nodes[i]);
        if (has_split(grower, &nodes[i]) && may_grow(grower, &nodes[i]))
            nodes[growing++] = nodes[i];
        else
            close_node(grower, &nodes[i]);
    }
    for (size_t first = 0; first < growing; first += grower->needs.batch) {
        const size_t batch = sf_min(growing - first, grower->needs.batch);
        open_node *children = sf_alloc(2 * batch, sizeof *children);
        open_children(grower, nodes + first, batch, children);
        for (size_t i = 0; i < batch; i++)
            number_children(grower, &nodes[first + i], children + 2 * i);
        grow_by_level(grower, children, 2 * batch);
        free(children);
    }
}

static void enqueue(sf_grower *grower, leaf_queue *queue, open_node open)
{
    if (!has_split(grower, &open)) {
        close_node(grower, &open);
        return;
    }
    size_t place = queue->count++;
    for (; place > 0; place--) {
        const open_node *other = &queue->leaves[place - 1]->own;
        if (other->split.gain != open.split.gain ? other->split.gain < open.split.gain
                                                 : other->node > open.node)
            break;
        queue->leaves[place] = queue->leaves[place - 1];
    }
    queue->leaves[place] = sf_copy(&(waiting_node){.own = open}, 1, sizeof(waiting_node));
}

/* The leaf itself, or the children that have taken its place. Returns how many they are. */
static size_t open_nodes_of(waiting_node *leaf, open_node **nodes)
{
    *nodes = leaf->has_children ? leaf->children : &leaf->own;
    return leaf->has_children ? 2 : 1;
}

static void close_leaf(sf_grower *grower, waiting_node *leaf)
{
    open_node *nodes;
    for (size_t i = open_nodes_of(leaf, &nodes); i-- > 0;) close_node(grower, &nodes[i]);
    free(leaf);
}

/* The least promising leaves give up theirs. */
static void free_two_stores(sf_grower *grower, const leaf_queue *queue)
{
    for (size_t k = 0; k < queue->count && grower->stores.count < 2; k++) {
        open_node *nodes;
        for (size_t i = open_nodes_of(queue->leaves[k], &nodes); i-- > 0;)
            give_back(&grower->stores, &nodes[i].store);
    }
}

/* Opens the children of `best`, and in the same batch those of the leaves that will very likely
 * have their turn among the `remaining` splits. A node's best split does not depend on when it is
 * sought, so a wrong guess costs only time. */
static void open_ahead(sf_grower *grower, leaf_queue *queue, waiting_node *best, size_t remaining)
{
    enum { SPLITS_PER_GUESS = 3, GAIN_RATIO = 8, MOST_CANDIDATES = 4 * MOST_AHEAD };
    free_two_stores(grower, queue);
    const size_t spare_slots = grower->slots.count - remaining,
                 most = best->own.store == SF_NOT_FOUND
                            ? 1
                            : sf_min(sf_min(grower->needs.batch, grower->stores.count),
                                     1 + spare_slots);
    waiting_node *chosen[MOST_AHEAD] = {best};
    open_node parents[MOST_AHEAD] = {best->own}, children[2 * MOST_AHEAD];
    size_t count = 1;
    const size_t candidates =
        sf_min(sf_min(queue->count, remaining / SPLITS_PER_GUESS), MOST_CANDIDATES);
    for (size_t k = 0; count < most && k < candidates; k++) {
        waiting_node *leaf = queue->leaves[queue->count - 1 - k];
        if (leaf->own.split.gain * GAIN_RATIO < best->own.split.gain) break;
        if (leaf->has_children || leaf->own.store == SF_NOT_FOUND || !may_grow(grower, &leaf->own))
            continue;
        chosen[count] = leaf;
        parents[count++] = leaf->own;
    }
    open_children(grower, parents, count, children);
    for (size_t i = 0; i < count; i++) {
        chosen[i]->has_children = true;
        memcpy(chosen[i]->children, children + 2 * i, sizeof chosen[i]->children);
    }
}

static void grow_best_first(sf_grower *grower, open_node root)
{
    const size_t most = (size_t)grower->settings->max_leaves;
    leaf_queue queue = {sf_alloc(most, sizeof(waiting_node *)), 0};
    enqueue(grower, &queue, root);
    for (size_t remaining = most - 1; queue.count > 0 && remaining > 0; remaining--) {
        waiting_node *best = queue.leaves[--queue.count];
        record_split(grower, &best->own);
        if (remaining == 1 || !may_grow(grower, &best->own)) {
            close_leaf(grower, best);
            continue;
        }
        if (!best->has_children) open_ahead(grower, &queue, best, remaining);
        number_children(grower, &best->own, best->children);
        for (size_t i = 0; i < 2; i++) enqueue(grower, &queue, best->children[i]);
        free(best);
    }
    for (size_t i = 0; i < queue.count; i++) close_leaf(grower, queue.leaves[i]);
    free(queue.leaves);
}

void sf_grower_grow(sf_grower *grower, sf_backend *backend, const sf_tree_plan *plan, sf_tree *tree)
{
    assert(tree->node_count == 0);
    grower->backend = backend;
    grower->plan = plan;
    grower->tree = tree;
    backend->begin_tree(backend, plan);
    open_node root = {.bounds = plan->rules.bounds};
    find_splits(grower, &root, 1, 1, NULL);
    add_node(grower, sf_pair_add(root.split.left, root.split.right), root.bounds);
    if (grower->settings->max_leaves > 0)
        grow_best_first(grower, root);
    else
        grow_by_level(grower, &root, 1);
    sf_tree_finish(tree);
    grower->counts_first = grower->lost_rows > grower->saved_rows / TOLERATED_LOSS;
    grower->saved_rows = grower->lost_rows = 0;
}
