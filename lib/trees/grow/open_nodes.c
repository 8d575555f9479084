#include "trees/grow/open_nodes.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/score.h"
#include "trees/grow/monotone.h"

static size_t take(sf_number_stack *stack)
{
    assert(stack->count > 0);
    return stack->items[--stack->count];
}

static void give_back(sf_number_stack *stack, size_t *number)
{
    if (*number != SF_NOT_FOUND) stack->items[stack->count++] = *number;
    *number = SF_NOT_FOUND;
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
static void find_splits(sf_grower *grower, sf_open_node *nodes, size_t count, size_t set_size,
                        int64_t *left_excess)
{
    assert(count <= grower->needs.batch && count <= SF_LARGEST_BATCH);
    const sf_team *team = grower->team;
    size_t slots[SF_LARGEST_BATCH] = {0};
    sf_siblings sibling_sets[SF_LARGEST_BATCH];
    for (size_t i = 0; i < count; i++) {
        sf_open_node *own = nodes + i * set_size;
        own->store = own->depth + 1 < sf_depth_limit(grower->settings) ? take(&grower->stores)
                                                                       : SF_NOT_FOUND;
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

sf_open_node sf_node_open_root(sf_grower *grower)
{
    sf_open_node root = {.bounds = grower->plan->rules.bounds};
    find_splits(grower, &root, 1, 1, NULL);
    add_node(grower, sf_pair_add(root.split.left, root.split.right), root.bounds);
    return root;
}

static bool right_is_lighter(const sf_open_node *parent)
{
    return parent->split.left.h > parent->split.right.h;
}

/* Puts the child whose histogram is to be built first. */
static void make_children(const sf_grower *grower, const sf_open_node *parent, size_t right_slot,
                          bool builds_right, sf_open_node pair[2])
{
    const double weights[] = {weight_of(grower, parent->split.left, parent->bounds),
                              weight_of(grower, parent->split.right, parent->bounds)};
    sf_bounds bounds[2];
    sf_bounds_divide(parent->bounds, grower->needs.directions[parent->split.feature], weights,
                     bounds);
    pair[builds_right] = (sf_open_node){
        .node = 0, .depth = parent->depth + 1, .slot = parent->slot, .bounds = bounds[0]};
    pair[!builds_right] = (sf_open_node){
        .node = 1, .depth = parent->depth + 1, .slot = right_slot, .bounds = bounds[1]};
    pair[1].store = parent->store;
}

/* Puts the child with fewer rows first, on which the order of the tree's nodes depends. */
static void order_children(sf_grower *grower, const sf_open_node *parent, int64_t left_excess,
                           sf_open_node pair[2])
{
    const bool right_is_smaller = left_excess > 0;
    grower->saved_rows += llabs(left_excess);
    if (right_is_smaller != right_is_lighter(parent)) grower->lost_rows += llabs(left_excess);
    if (pair[0].node == right_is_smaller) return;
    const sf_open_node larger = pair[0];
    pair[0] = pair[1];
    pair[1] = larger;
}

void sf_node_open_children(sf_grower *grower, const sf_open_node *parents, size_t count,
                           sf_open_node *children)
{
    sf_division *divisions = sf_alloc(count, sizeof *divisions);
    int64_t left_excess[SF_LARGEST_BATCH] = {0};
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

bool sf_node_has_split(const sf_grower *grower, const sf_open_node *open)
{
    return open->split.gain > grower->settings->min_gain;
}

bool sf_node_may_grow(const sf_grower *grower, const sf_open_node *open)
{
    const sf_split *split = &open->split;
    const int64_t heavier = split->left.h > split->right.h ? split->left.h : split->right.h;
    return open->depth + 1 < sf_depth_limit(grower->settings) &&
           sf_hessian(heavier, &grower->plan->rules) >= 2 * grower->settings->min_child_weight;
}

void sf_node_record_split(const sf_grower *grower, const sf_open_node *open)
{
    const sf_split *split = &open->split;
    const size_t left = add_node(grower, split->left, open->bounds);
    add_node(grower, split->right, open->bounds);
    sf_tree *tree = grower->tree;
    tree->branches[open->node] =
        (sf_branch){(uint32_t)split->feature, (uint32_t)left, split->goes_left};
    tree->gains[open->node] = split->gain;
}

void sf_node_number_children(const sf_grower *grower, const sf_open_node *parent,
                             sf_open_node children[2])
{
    for (size_t i = 0; i < 2; i++) children[i].node += grower->tree->branches[parent->node].left;
}

void sf_node_give_up_store(sf_grower *grower, sf_open_node *open)
{
    give_back(&grower->stores, &open->store);
}

void sf_node_close(sf_grower *grower, sf_open_node *open)
{
    sf_node_give_up_store(grower, open);
    if (open->slot != 0) give_back(&grower->slots, &open->slot);
}
