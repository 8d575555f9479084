#include "trees/grow/grower.h"

#include <assert.h>
#include <stdlib.h>

#include "core/memory.h"
#include "trees/grow/best_first.h"
#include "trees/grow/open_nodes.h"

/* The order of a tree's nodes depends on this. */
enum { HISTOGRAM_BUDGET = 256 << 20 };

/* Ranks guess the smaller children while that loses less than one part in so many of what knowing
 * them saves. */
enum { TOLERATED_LOSS = 32 };

/* By level, each level of the descent holds up to two nodes for each split of a batch. */
sf_backend_plan sf_grower_count_needs(size_t bins, const sf_tree_settings *settings)
{
    const size_t depth = sf_depth_limit(settings),
                 affordable = HISTOGRAM_BUDGET / (bins * sizeof(sf_pair)),
                 leaves = (size_t)settings->max_leaves;
    if (leaves > 0) {
        const size_t ahead = sf_min(sf_min(leaves / 4, affordable / 8), SF_MOST_AHEAD);
        return (sf_backend_plan){.slots = leaves + ahead,
                                 .stores = sf_max(sf_min(affordable - ahead, leaves + ahead), 3),
                                 .batch = sf_max(ahead, 2)};
    }
    const size_t widest = (size_t)1 << sf_min(depth - 1, 16);
    const size_t batch = sf_max(
                     sf_min(affordable / (2 * depth + 1), sf_min(widest / 2, SF_LARGEST_BATCH)), 1),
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

/* Of the numbers from `first` up to `end`. */
static sf_number_stack create_stack(size_t first, size_t end)
{
    const sf_number_stack stack = {sf_alloc(end - first, sizeof(size_t)), end - first};
    for (size_t i = 0; i < stack.count; i++) stack.items[i] = end - 1 - i;
    return stack;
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
                              .slots = create_stack(1, needs.slots), /* 0 is the root's */
                              .stores = create_stack(0, needs.stores)};
    return sf_copy(&grower, 1, sizeof grower);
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

static void grow_by_level(sf_grower *grower, sf_open_node *nodes, size_t count)
{
    size_t growing = 0;
    for (size_t i = 0; i < count; i++) {
        if (sf_node_has_split(grower, &nodes[i])) sf_node_record_split(grower, &nodes[i]);
        if (sf_node_has_split(grower, &nodes[i]) && sf_node_may_grow(grower, &nodes[i]))
            nodes[growing++] = nodes[i];
        else
            sf_node_close(grower, &nodes[i]);
    }
    for (size_t first = 0; first < growing; first += grower->needs.batch) {
        const size_t batch = sf_min(growing - first, grower->needs.batch);
        sf_open_node *children = sf_alloc(2 * batch, sizeof *children);
        sf_node_open_children(grower, nodes + first, batch, children);
        for (size_t i = 0; i < batch; i++)
            sf_node_number_children(grower, &nodes[first + i], children + 2 * i);
        grow_by_level(grower, children, 2 * batch);
        free(children);
    }
}

void sf_grower_grow(sf_grower *grower, sf_backend *backend, const sf_tree_plan *plan, sf_tree *tree)
{
    assert(tree->node_count == 0);
    grower->backend = backend;
    grower->plan = plan;
    grower->tree = tree;
    backend->begin_tree(backend, plan);
    sf_open_node root = sf_node_open_root(grower);
    if (grower->settings->max_leaves > 0)
        sf_grow_best_first(grower, root);
    else
        grow_by_level(grower, &root, 1);
    sf_tree_finish(tree);
    grower->counts_first = grower->lost_rows > grower->saved_rows / TOLERATED_LOSS;
    grower->saved_rows = grower->lost_rows = 0;
}
