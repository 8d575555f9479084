/* The quantiles are found by radix selection: each pass settles a few more bits of every leaf's
 * key, and drops the rows that no longer match. Weights are in fixed point, so no order matters. */
#include "trees/grow/refit.h"

#include <omp.h>
#include <stdlib.h>

#include "core/memory.h"
#include "kernels/losses.h"
#include "trees/grow/grower.h"

/* In one pass, for all leaves together, unless they are too many for even one bit each. */
enum { MOST_BUCKETS = 1 << 17 };

typedef struct {
    uint32_t *leaves; /* [count] each row's node */
    uint16_t *candidates;
    size_t candidate_count;
} shard_search;

typedef struct {
    uint64_t key;           /* the bits so far, at the top */
    int64_t weight, wanted; /* of its rows; and how much of it is still to be passed */
    bool is_tied;           /* the wanted weight ends exactly with this key */
} leaf_search;

typedef struct {
    const sf_team *team;
    const sf_shard_list *training;
    sf_row_sample sample;
    double weight_scale;
    shard_search *shards;
    leaf_search *nodes;
    size_t node_count;
} search;

static double residual_of(const sf_shard *shard, size_t r)
{
    return shard->targets[r] - shard->margins[r];
}

static int64_t weight_of(const search *self, const sf_shard *shard, size_t r)
{
    return sf_shard_fixed_weight(shard, r, self->weight_scale);
}

static shard_search start_shard(const search *self, const sf_kernels *kernels, const sf_tree *tree,
                                const sf_shard *shard)
{
    shard_search own = {sf_alloc(shard->count, sizeof(uint32_t)),
                        sf_alloc(shard->count, sizeof(uint16_t)), 0};
    sf_tree_find_leaves(tree, kernels, sf_shard_bins(shard), own.leaves);
    for (size_t r = 0; r < shard->count; r++) {
        own.candidates[own.candidate_count] = (uint16_t)r;
        own.candidate_count += sf_is_sampled(self->sample, shard->first_row, r);
    }
    return own;
}

/* The next `bits` of the keys lie above the lowest `rest`. */
static void count_shard(const search *self, size_t s, unsigned bits, unsigned rest,
                        int64_t *buckets)
{
    const sf_shard *shard = &self->training->items[s];
    shard_search *own = &self->shards[s];
    size_t kept = 0;
    for (size_t i = 0; i < own->candidate_count; i++) {
        const size_t r = own->candidates[i], leaf = own->leaves[r];
        const uint64_t bucket = (sf_key_of(residual_of(shard, r)) ^ self->nodes[leaf].key) >> rest;
        if (bucket >> bits) continue;
        buckets[leaf << bits | bucket] += weight_of(self, shard, r);
        own->candidates[kept++] = (uint16_t)r;
    }
    own->candidate_count = kept;
}

static void narrow(leaf_search *leaf, const int64_t *buckets, unsigned bits, unsigned rest,
                   double alpha)
{
    if (bits + rest == 64) {
        for (size_t bucket = 0; bucket >> bits == 0; bucket++) leaf->weight += buckets[bucket];
        leaf->wanted = (int64_t)ceil(alpha * (double)leaf->weight);
        if (leaf->wanted > leaf->weight) leaf->wanted = leaf->weight;
    }
    uint64_t bucket = 0;
    while (leaf->wanted > buckets[bucket]) leaf->wanted -= buckets[bucket++];
    leaf->key |= bucket << rest;
    leaf->is_tied = leaf->wanted == buckets[bucket];
}

static void select_keys(search *self, double alpha)
{
    unsigned bits = 8;
    while (bits > 1 && self->node_count << bits > MOST_BUCKETS) bits /= 2;
    sf_summary buckets = sf_summary_create((sf_summary_shape){.counts = self->node_count << bits},
                                           self->team->threads);
    for (unsigned rest = 64; rest > 0;) {
        rest -= bits;
#pragma omp parallel for num_threads(self->team->threads) schedule(guided)
        for (size_t s = 0; s < self->training->count; s++)
            count_shard(self, s, bits, rest, buckets.lanes[omp_get_thread_num()].counts);
        sf_summary_merge(&buckets, self->team);
        for (size_t node = 0; node < self->node_count; node++)
            narrow(&self->nodes[node], buckets.total.counts + (node << bits), bits, rest, alpha);
        sf_summary_reset(&buckets);
    }
    sf_summary_free(&buckets);
}

/* Goes over the sampled rows once more. The maxima get the complement of each leaf's next key; or,
 * with `centres`, the counts get the weighted pull on them, in units of `delta`. */
static sf_summary survey_leaves(const search *self, const double *centres, double delta)
{
    sf_summary found = sf_summary_create(
        (sf_summary_shape){.counts = self->node_count, .maxima = self->node_count},
        self->team->threads);
#pragma omp parallel for num_threads(self->team->threads) schedule(guided)
    for (size_t s = 0; s < self->training->count; s++) {
        const sf_shard *shard = &self->training->items[s];
        const sf_tally *lane = &found.lanes[omp_get_thread_num()];
        for (size_t r = 0; r < shard->count; r++) {
            if (!sf_is_sampled(self->sample, shard->first_row, r)) continue;
            const size_t leaf = self->shards[s].leaves[r];
            const double residual = residual_of(shard, r);
            const uint64_t key = sf_key_of(residual);
            if (centres)
                lane->counts[leaf] +=
                    (int64_t)((double)weight_of(self, shard, r) *
                              sf_clamp((residual - centres[leaf]) / delta, -1, 1));
            else
                lane->maxima[leaf] =
                    sf_max(lane->maxima[leaf], key > self->nodes[leaf].key ? ~key : 0);
        }
    }
    sf_summary_merge(&found, self->team);
    return found;
}

static void take_quantiles(const search *self, double *values)
{
    sf_summary next = survey_leaves(self, NULL, 0);
    for (size_t node = 0; node < self->node_count; node++) {
        const leaf_search *leaf = &self->nodes[node];
        values[node] = leaf->weight > 0 ? sf_value_of(leaf->key) : 0;
        if (leaf->is_tied && next.total.maxima[node])
            values[node] = (values[node] + sf_value_of(~next.total.maxima[node])) / 2;
    }
    sf_summary_free(&next);
}

/* No residual is farther from 0. */
static double largest_residual(const search *self)
{
    double largest = 0;
#pragma omp parallel for num_threads(self->team->threads) reduction(max : largest)
    for (size_t s = 0; s < self->training->count; s++) {
        const sf_shard *shard = &self->training->items[s];
#pragma omp simd reduction(max : largest)
        for (size_t r = 0; r < shard->count; r++)
            largest = sf_at_least(fabs(residual_of(shard, r)), largest);
    }
    uint64_t bits = sf_bits_of(largest);
    sf_team_max(self->team, &bits, 1);
    return sf_double_of(bits);
}

static void take_huber_step(const search *self, double delta, double *values)
{
    /* A delta that dwarfs the residuals would round their pulls to 0. One that is still far beyond
     * them all cuts off no more. */
    enum { MOST_RESIDUALS = 1024 };
    delta = fmin(delta, MOST_RESIDUALS * largest_residual(self));
    if (delta == 0) return;
    sf_summary pulls = survey_leaves(self, values, delta);
    for (size_t node = 0; node < self->node_count; node++)
        if (self->nodes[node].weight > 0)
            values[node] +=
                delta * ((double)pulls.total.counts[node] / (double)self->nodes[node].weight);
    sf_summary_free(&pulls);
}

void sf_refit_leaves(const sf_shards *shards, sf_wide weight, sf_row_sample sample, sf_tree *tree)
{
    const sf_shard_list *training = &shards->lists[SF_TRAINING];
    const sf_boosted_model *model = shards->model;
    const bool huber = model->objective->start == SF_START_HUBER;
    search self = {shards->context->team,
                   training,
                   sample,
                   sf_fixed_point_scale(weight),
                   sf_alloc(training->count, sizeof(shard_search)),
                   sf_alloc(tree->node_count, sizeof(leaf_search)),
                   tree->node_count};
#pragma omp parallel for num_threads(self.team->threads) schedule(guided)
    for (size_t s = 0; s < training->count; s++)
        self.shards[s] = start_shard(&self, shards->context->kernels, tree, &training->items[s]);
    select_keys(&self, huber ? 0.5 : model->parameter);
    take_quantiles(&self, tree->values);
    if (huber) take_huber_step(&self, model->parameter, tree->values);

    for (size_t s = 0; s < training->count; s++) {
        free(self.shards[s].leaves);
        free(self.shards[s].candidates);
    }
    free(self.shards);
    free(self.nodes);
}

void sf_refit_settle(sf_tree *tree, double learning_rate, const double *directions)
{
    double *values = tree->values;
    for (size_t node = tree->node_count; node-- > 0;) {
        const size_t left = tree->branches[node].left;
        if (!sf_tree_is_leaf(tree, node))
            values[node] =
                (values[left] * tree->covers[left] + values[left + 1] * tree->covers[left + 1]) /
                tree->covers[node];
    }

    sf_bounds *bounds = sf_alloc(tree->node_count, sizeof *bounds);
    bounds[0] = (sf_bounds){-INFINITY, INFINITY};
    for (size_t node = 0; node < tree->node_count; node++) {
        const sf_branch *branch = &tree->branches[node];
        const sf_bounds own = bounds[node];
        values[node] = learning_rate * sf_clamp(values[node], own.lowest, own.highest);
        if (sf_tree_is_leaf(tree, node)) continue;
        const double below[] = {sf_clamp(values[branch->left], own.lowest, own.highest),
                                sf_clamp(values[branch->left + 1], own.lowest, own.highest)};
        sf_bounds_divide(own, directions[branch->feature], below, bounds + branch->left);
    }
    free(bounds);
}
