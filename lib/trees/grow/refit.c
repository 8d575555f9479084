#include "trees/grow/refit.h"

#include <omp.h>
#include <stdlib.h>

#include "core/fixed_point.h"
#include "core/memory.h"
#include "kernels/losses.h"
#include "model/trees/walk.h"
#include "stage/selection/grouped.h"
#include "trees/grow/monotone.h"

/* The training rows, grouped by their nodes in one tree. */
typedef struct {
    const sf_shard_list *training;
    sf_row_sample sample;
    sf_grouped_rows rows; /* a block for each shard */
} residuals;

static double residual_of(const sf_shard *shard, size_t r)
{
    return shard->targets[r] - shard->margins[r];
}

static sf_grouped_block group_by_leaf(const sf_shard *shard, const sf_kernels *kernels,
                                      const sf_walk *walk, size_t output, sf_row_sample sample)
{
    uint32_t *leaves = sf_alloc(shard->count, sizeof *leaves);
    uint16_t *sampled = sf_alloc(shard->count, sizeof *sampled);
    sf_walk_find_leaves(walk, kernels, sf_shard_bins(shard), leaves);
    size_t count = 0;
    for (size_t r = 0; r < shard->count; r++) {
        sampled[count] = (uint16_t)r;
        count += sf_shard_samples(shard, sample, r);
    }
    return (sf_grouped_block){shard->targets, shard->margins + output * shard->stride,
                              shard->weights, leaves,
                              sampled,        count};
}

/* No residual is farther from 0. */
static double largest_residual(const residuals *self)
{
    double largest = 0;
#pragma omp parallel for num_threads(self->rows.team->threads) reduction(max : largest)
    for (size_t s = 0; s < self->training->count; s++) {
        const sf_shard *shard = &self->training->items[s];
#pragma omp simd reduction(max : largest)
        for (size_t r = 0; r < shard->count; r++)
            largest = sf_at_least(fabs(residual_of(shard, r)), largest);
    }
    uint64_t bits = sf_bits_of(largest);
    sf_team_max(self->rows.team, &bits, 1);
    return sf_double_of(bits);
}

/* The counts get each leaf's weighted pull on its median, in units of `delta`. */
static sf_summary sum_pulls(const residuals *self, const sf_group_quantile *medians, double delta)
{
    const sf_team *team = self->rows.team;
    sf_summary pulls =
        sf_summary_create((sf_summary_shape){.counts = self->rows.group_count}, team->threads);
#pragma omp parallel for num_threads(team->threads) schedule(guided)
    for (size_t s = 0; s < self->training->count; s++) {
        const sf_shard *shard = &self->training->items[s];
        const uint32_t *leaves = self->rows.blocks[s].groups;
        int64_t *sums = pulls.lanes[omp_get_thread_num()].counts;
        for (size_t r = 0; r < shard->count; r++) {
            if (!sf_shard_samples(shard, self->sample, r)) continue;
            const int64_t weight = sf_fixed_point_weight(shard->weights ? shard->weights[r] : 1,
                                                         self->rows.weight_scale);
            const double pull =
                sf_clamp((residual_of(shard, r) - medians[leaves[r]].value) / delta, -1, 1);
            sums[leaves[r]] += (int64_t)((double)weight * pull);
        }
    }
    sf_summary_merge(&pulls, team);
    return pulls;
}

static void take_huber_step(const residuals *self, double delta, sf_group_quantile *medians)
{
    /* A delta that dwarfs the residuals would round their pulls to 0. One that is still far beyond
     * them all cuts off no more. */
    enum { MOST_RESIDUALS = 1024 };
    delta = fmin(delta, MOST_RESIDUALS * largest_residual(self));
    if (delta == 0) return;
    sf_summary pulls = sum_pulls(self, medians, delta);
    for (size_t node = 0; node < self->rows.group_count; node++)
        if (medians[node].weight > 0)
            medians[node].value +=
                delta * ((double)pulls.total.counts[node] / (double)medians[node].weight);
    sf_summary_free(&pulls);
}

void sf_refit_leaves(const sf_shards *shards, sf_wide weight, size_t output, sf_row_sample sample,
                     sf_tree *tree)
{
    const sf_team *team = shards->context->team;
    const sf_shard_list *training = &shards->lists[SF_TRAINING];
    sf_grouped_block *blocks = sf_alloc(training->count, sizeof *blocks);
    sf_walk *walk = sf_walk_create(tree, 1, 1);
#pragma omp parallel for num_threads(team->threads) schedule(guided)
    for (size_t s = 0; s < training->count; s++)
        blocks[s] =
            group_by_leaf(&training->items[s], shards->context->kernels, walk, output, sample);
    sf_walk_destroy(walk);
    const residuals self = {
        training,
        sample,
        {team, blocks, training->count, tree->node_count, sf_fixed_point_scale(weight)}};

    const sf_boosted_model *model = shards->model;
    const bool huber = model->objective->start == SF_START_HUBER;
    sf_group_quantile *quantiles = sf_alloc(tree->node_count, sizeof *quantiles);
    const double alpha = model->alphas ? model->alphas[output] : model->parameter;
    sf_select_in_groups(&self.rows, huber ? 0.5 : alpha, quantiles);
    if (huber) take_huber_step(&self, model->parameter, quantiles);
    for (size_t node = 0; node < tree->node_count; node++)
        tree->values[node] = quantiles[node].value;

    for (size_t s = 0; s < training->count; s++) {
        free(blocks[s].groups);
        free(blocks[s].rows);
    }
    free(quantiles);
    free(blocks);
}

void sf_refit_finish(sf_tree *tree, double learning_rate, const double *directions)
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
