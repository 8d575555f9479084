#include "trees/grower.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/score.h"
#include "trees/backend.h"
#include "trees/splits.h"

/* The order of a tree's nodes depends on these. */
enum { HISTOGRAM_BUDGET = 256 << 20, LARGEST_BATCH = 256 };

/* A node whose rows have not been settled. */
typedef struct {
    size_t node, slot;
    sf_pair *histogram; /* of this rank's features */
    sf_split split;
} open_node;

struct sf_grower {
    const sf_team *team;
    const sf_kernels *kernels;
    const sf_binning *binning;
    const sf_tree_settings *settings;
    sf_backend *backend;
    sf_summary sums;
    sf_scale float_scale, fixed_scale;
    sf_split_rules rules;
    sf_tree *tree;

    size_t *bin_starts;     /* [features + 1] */
    size_t *feature_starts; /* [ranks + 1] the features that each rank searches */
    size_t *word_starts;    /* [ranks + 1] scratch for the reduction */
    size_t batch;           /* splits whose children are examined together */
    sf_pair *fresh;         /* [batch] whole histograms */
    sf_split *candidates;   /* [threads][2·batch] */

    /* Stacks of what is not in use. Histograms are allocated as the need arises. */
    size_t *free_slots, free_slot_count;
    sf_pair **free_histograms;
    size_t free_histogram_count;
};

/* Each level of the descent holds up to two histograms for each split of a batch. */
static size_t batch_size(size_t bins, const sf_tree_settings *settings)
{
    const size_t depth = (size_t)settings->max_depth;
    const size_t affordable = HISTOGRAM_BUDGET / (bins * sizeof(sf_pair) * (2 * depth + 1));
    const size_t widest = depth < 2 ? 1 : (size_t)1 << sf_min(depth - 2, 16);
    return sf_max(sf_min(affordable, sf_min(widest, LARGEST_BATCH)), 1);
}

double sf_grower_bytes(size_t features, const sf_tree_settings *settings, size_t ranks)
{
    const size_t bins = features * (size_t)settings->bins, batch = batch_size(bins, settings);
    const double open = fmin((double)(2 * batch) * (double)settings->max_depth,
                             ldexp(1, (int)settings->max_depth - 1));
    return (double)(bins * sizeof(sf_pair)) *
           ((double)batch + open / (double)sf_min(ranks, features));
}

static void share_features(sf_grower *grower)
{
    const size_t features = grower->binning->count, ranks = grower->team->size;
    for (size_t f = 0; f < features; f++)
        grower->bin_starts[f + 1] = grower->bin_starts[f] + grower->binning->features[f].bin_count;
    for (size_t rank = 1, f = 0; rank <= ranks; rank++) {
        while (f < features && grower->bin_starts[f] * ranks < grower->bin_starts[features] * rank)
            f++;
        grower->feature_starts[rank] = f;
    }
}

sf_grower *sf_grower_create(sf_shards *shards, const sf_tree_settings *settings, sf_scale scale)
{
    const sf_team *team = shards->context->team;
    const sf_binning *binning = &shards->model->binning;
    sf_grower *grower = sf_alloc(1, sizeof *grower);
    *grower = (sf_grower){
        .team = team,
        .kernels = shards->context->kernels,
        .binning = binning,
        .settings = settings,
        .sums = sf_summary_create(
            (sf_summary_shape){.sums = SF_ROUND_SUMS, .sum_bins = SF_PLAIN_SUM_BINS},
            team->threads),
        .float_scale = scale,
        .rules = {.l1 = settings->l1,
                  .l2 = settings->l2,
                  .min_child_weight = settings->min_child_weight},
        .bin_starts = sf_alloc(binning->count + 1, sizeof(size_t)),
        .feature_starts = sf_alloc(team->size + 1, sizeof(size_t)),
        .word_starts = sf_alloc(team->size + 1, sizeof(size_t)),
    };
    share_features(grower);
    grower->batch = batch_size(grower->bin_starts[binning->count], settings);
    grower->fresh =
        sf_alloc_pages(grower->batch * grower->bin_starts[binning->count] * sizeof(sf_pair));
    grower->candidates = sf_alloc(team->threads * 2 * grower->batch, sizeof(sf_split));

    const size_t slots = 2 * grower->batch * (size_t)settings->max_depth;
    grower->free_slots = sf_alloc(slots, sizeof(size_t));
    grower->free_histograms = sf_alloc(slots, sizeof(sf_pair *));
    for (size_t slot = slots; --slot > 0;) grower->free_slots[grower->free_slot_count++] = slot;
    grower->backend = sf_backend_create(shards, grower->bin_starts, slots);
    return grower;
}

void sf_grower_destroy(sf_grower *grower)
{
    if (!grower) return;
    sf_backend_destroy(grower->backend);
    sf_summary_free(&grower->sums);
    for (size_t i = 0; i < grower->free_histogram_count; i++) free(grower->free_histograms[i]);
    free(grower->free_histograms);
    free(grower->free_slots);
    free(grower->candidates);
    free(grower->fresh);
    free(grower->word_starts);
    free(grower->feature_starts);
    free(grower->bin_starts);
    free(grower);
}

/* Scaling by the sum, not by the largest term, leaves a typical row 61 − log₂(rows) bits. The two
 * bits to spare cover the rounding of the sum and of the floats. */
double sf_fixed_point_scale(sf_wide mass)
{
    enum { BITS = 61, LEAST_EXPONENT = -160 }; /* below that, every float is zero */
    const int exponent = sf_wide_exponent(mass);
    return ldexp(1, BITS - (exponent > LEAST_EXPONENT ? exponent : LEAST_EXPONENT));
}

void sf_grower_evaluate(sf_grower *grower, sf_wide losses[SF_USE_COUNT])
{
    sf_summary_reset(&grower->sums);
    sf_backend_evaluate(grower->backend, grower->float_scale, &grower->sums);
    sf_summary_merge(&grower->sums, grower->team);
    const sf_sums *sums = &grower->sums.total.sums;
    losses[SF_TRAINING] = sf_sums_get(sums, SF_TRAINING_LOSS);
    losses[SF_HELD_OUT] = sf_sums_get(sums, SF_VALIDATION_LOSS);
    grower->fixed_scale = (sf_scale){sf_fixed_point_scale(sf_sums_get(sums, SF_GRADIENT_MASS)),
                                     sf_fixed_point_scale(sf_sums_get(sums, SF_HESSIAN_MASS))};
    grower->rules.unit = (sf_scale){1 / grower->float_scale.g / grower->fixed_scale.g,
                                    1 / grower->float_scale.h / grower->fixed_scale.h};
}

static size_t first_own_bin(const sf_grower *grower, size_t rank)
{
    return grower->bin_starts[grower->feature_starts[rank]];
}

static sf_pair *take_histogram(sf_grower *grower)
{
    if (grower->free_histogram_count > 0)
        return grower->free_histograms[--grower->free_histogram_count];
    const size_t rank = grower->team->rank;
    return sf_alloc_aligned(first_own_bin(grower, rank + 1) - first_own_bin(grower, rank),
                            sizeof(sf_pair));
}

static size_t add_node(const sf_grower *grower, sf_pair sum)
{
    return sf_tree_add_leaf(grower->tree,
                            grower->settings->learning_rate * sf_leaf_weight(sum, &grower->rules),
                            sf_hessian(sum.h, &grower->rules));
}

/* Leaves this rank's features of the slots' histograms, summed over all ranks, in `fresh`. */
static void build_histograms(sf_grower *grower, const size_t *slots, size_t count)
{
    sf_backend_histograms(grower->backend, slots, count, grower->fixed_scale, grower->fresh);
    for (size_t rank = 0; rank <= grower->team->size; rank++)
        grower->word_starts[rank] =
            first_own_bin(grower, rank) * count * (sizeof(sf_pair) / sizeof(int64_t));
    sf_team_sum_scatter(grower->team, (int64_t *)grower->fresh, grower->word_starts);
}

/* `nodes` is [count][per]: a node whose histogram is fresh, and if per is 2 its sibling, which
 * holds their parent's. Completes both histograms and finds both best splits. */
static void search(sf_grower *grower, open_node *nodes, size_t count, size_t per)
{
    const sf_team *team = grower->team;
    const size_t total = count * per, first = grower->feature_starts[team->rank];
    const size_t features = grower->feature_starts[team->rank + 1] - first;
#pragma omp parallel num_threads(team->threads)
    {
        sf_split *best = grower->candidates + (size_t)omp_get_thread_num() * total;
        for (size_t i = 0; i < total; i++) best[i] = SF_NO_SPLIT;
#pragma omp for schedule(guided) nowait
        for (size_t task = 0; task < count * features; task++) {
            const size_t i = task / features, f = first + task % features;
            const size_t offset = grower->bin_starts[f] - grower->bin_starts[first];
            const size_t bins = grower->binning->features[f].bin_count;
            const sf_pair *restrict fresh = grower->fresh + offset * count + i * bins;
            for (size_t k = i * per; k < (i + 1) * per; k++) {
                sf_pair *restrict histogram = nodes[k].histogram + offset;
                if (k == i * per)
                    memcpy(histogram, fresh, bins * sizeof *fresh);
                else
                    for (size_t bin = 0; bin < bins; bin++)
                        histogram[bin] = sf_pair_subtract(histogram[bin], fresh[bin]);
                const sf_split split =
                    sf_split_find(grower->kernels, &grower->rules, grower->binning, f, histogram);
                sf_split_keep_better(&best[k], &split);
            }
        }
    }
    for (size_t i = total; i < team->threads * total; i++)
        sf_split_keep_better(&grower->candidates[i % total], &grower->candidates[i]);
    sf_team_combine(team, grower->candidates, total, sizeof(sf_split), sf_split_keep_better);
    for (size_t i = 0; i < total; i++) nodes[i].split = grower->candidates[i];
}

/* Divides the parents' rows, and returns their children with their best splits: [count][2]. */
static open_node *open_children(sf_grower *grower, const open_node *parents, size_t count)
{
    sf_division divisions[LARGEST_BATCH] = {0};
    int64_t surplus[LARGEST_BATCH];
    size_t smaller_slots[LARGEST_BATCH];
    for (size_t i = 0; i < count; i++)
        divisions[i] = (sf_division){parents[i].slot, grower->free_slots[--grower->free_slot_count],
                                     parents[i].split.feature, parents[i].split.goes_left};
    sf_backend_divide(grower->backend, divisions, count, surplus);
    sf_team_sum(grower->team, surplus, count);

    open_node *children = sf_alloc(2 * count, sizeof *children);
    for (size_t i = 0; i < count; i++) {
        const size_t left = grower->tree->branches[parents[i].node].left;
        open_node *pair = children + 2 * i;
        pair[surplus[i] > 0] = (open_node){.node = left, .slot = divisions[i].slot};
        pair[surplus[i] <= 0] = (open_node){.node = left + 1, .slot = divisions[i].right_slot};
        pair[0].histogram = take_histogram(grower);
        pair[1].histogram = parents[i].histogram;
        smaller_slots[i] = pair[0].slot;
    }
    build_histograms(grower, smaller_slots, count);
    search(grower, children, count, 2);
    return children;
}

/* Writes a node's split, if it has one, to the tree. Returns whether a child might split again. */
static bool record_split(const sf_grower *grower, const open_node *open, size_t depth)
{
    const sf_split *split = &open->split;
    if (!(split->gain > grower->settings->min_gain)) return false;
    const size_t left = add_node(grower, split->left);
    add_node(grower, split->right);
    sf_tree *tree = grower->tree;
    tree->branches[open->node] =
        (sf_branch){(uint32_t)split->feature, (uint32_t)left, split->goes_left};
    tree->gains[open->node] = split->gain;
    tree->depth = sf_max(tree->depth, depth + 1);
    return depth + 1 < (size_t)grower->settings->max_depth &&
           fmax(tree->covers[left], tree->covers[left + 1]) >= 2 * grower->rules.min_child_weight;
}

/* A leaf's branch leads every row to itself, so leaves and last splits settle alike. */
static sf_settlement close_node(sf_grower *grower, const open_node *open)
{
    const sf_tree *tree = grower->tree;
    const sf_branch *branch = &tree->branches[open->node];
    const size_t right = branch->left + !sf_tree_is_leaf(tree, open->node);
    grower->free_histograms[grower->free_histogram_count++] = open->histogram;
    if (open->slot != 0) grower->free_slots[grower->free_slot_count++] = open->slot;
    return (sf_settlement){open->slot,
                           branch->feature,
                           branch->goes_left,
                           {tree->values[branch->left], tree->values[right]}};
}

static void descend(sf_grower *grower, open_node *nodes, size_t count, size_t depth)
{
    sf_settlement *settlements = sf_alloc(count, sizeof *settlements);
    size_t growing = 0;
    for (size_t i = 0; i < count; i++) {
        if (record_split(grower, &nodes[i], depth))
            nodes[growing++] = nodes[i];
        else
            settlements[i - growing] = close_node(grower, &nodes[i]);
    }
    if (growing < count) sf_backend_settle(grower->backend, settlements, count - growing);
    free(settlements);

    for (size_t first = 0; first < growing; first += grower->batch) {
        const size_t batch = sf_min(growing - first, grower->batch);
        open_node *children = open_children(grower, nodes + first, batch);
        descend(grower, children, 2 * batch, depth + 1);
        free(children);
    }
}

void sf_grower_grow(sf_grower *grower, sf_tree *tree)
{
    grower->tree = tree;
    open_node root = {.histogram = take_histogram(grower)};
    build_histograms(grower, &root.slot, 1);
    search(grower, &root, 1, 1);
    add_node(grower, sf_pair_add(root.split.left, root.split.right));
    descend(grower, &root, 1, 0);
    sf_backend_follow_tree(grower->backend);
}
