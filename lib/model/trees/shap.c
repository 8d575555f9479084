/* Shapley's weights are beta integrals. So let each feature be known with a chance of t: a
 * feature's value is then the integral, over t from 0 to 1, of what knowing it adds to the expected
 * margin. That is a polynomial in t, so a Gauss-Legendre rule is exact.
 *
 * Take a split whose sides have the cover ratios ρ₀ and ρ₁, and let s be the product of the ratios
 * at the splits above it on the same feature. A row has z = ρ₁ if it takes the first side and z =
 * −ρ₀ if it takes the second; but z = 0 if it left the path at one of those splits, since it comes
 * here only where the feature is unknown. With q = s·(1 − t) + t, the sides have the chances
 *
 *     ρ₀ + z·t/q   and   ρ₁ − z·t/q.
 *
 * Their products from the root give the chance P to reach the split, and their sums from the leaves
 * the values U₀ and U₁ that are expected on its sides. The split gives its feature
 *
 *     z·∫ P·(U₀ − U₁)·s/q² dt.
 *
 * That takes one visit to each split, and the same arithmetic for all rows, which the `shap` kernel
 * does in vectors. No chance is negative, so deep paths lose no digits. */
#include "model/trees/shap.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { MOST_POINTS = (SF_MAX_DEPTH + 1) / 2 };

_Static_assert(MOST_POINTS <= SF_COUNT((sf_quadrature){0}.points), "a rule holds its points");

/* What the splits on one feature make of a path. */
typedef struct {
    const sf_row_mask *rows; /* that follow it; null if there is no such split */
    double share;
} feature_path;

struct sf_shap {
    const sf_boosted_model *model;
    const sf_kernels *kernels;
    size_t rule_count;
    sf_quadrature
        rules[MOST_POINTS + 1]; /* by their count; each is exact for degrees below twice that */
    feature_path *paths;        /* [features] */
    sf_run_values *space;       /* for the kernel */
    sf_run_values *credits;     /* [runs][features] for one output */

    /* The present tree and rows. */
    const sf_tree *tree;
    sf_binned_rows rows;
    sf_shap_split *splits;
    size_t split_count, most_features; /* on one path */
};

/* Legendre's polynomial, moved to [0, 1]. */
static double legendre(size_t degree, double t)
{
    double before = 0, value = 1;
    for (size_t k = 0; k < degree; k++) {
        const double n = (double)k,
                     next = ((2 * n + 1) * (2 * t - 1) * value - n * before) / (n + 1);
        before = value;
        value = next;
    }
    return value;
}

/* The points of each rule lie between those of the one before. Bisection needs no cosine, whose
 * bits would depend on the C library. */
static sf_quadrature rule_after(const sf_quadrature *before)
{
    sf_quadrature rule = {.count = before->count + 1};
    for (size_t k = 0; k < rule.count; k++) {
        double low = k > 0 ? before->points[k - 1] : 0;
        double high = k < before->count ? before->points[k] : 1, t = (low + high) / 2;
        const bool rises = legendre(rule.count, high) > 0;
        while (low < t && t < high) {
            *((legendre(rule.count, t) > 0) == rises ? &high : &low) = t;
            t = (low + high) / 2;
        }
        double total = 0;
        for (size_t degree = 0; degree < rule.count; degree++)
            total += (double)(2 * degree + 1) * legendre(degree, t) * legendre(degree, t);
        rule.points[k] = t;
        rule.weights[k] = 1 / total;
    }
    return rule;
}

/* For paths with up to so many features. */
static const sf_quadrature *rule_for(sf_shap *self, size_t features)
{
    const size_t count = (features + 1) / 2;
    for (; self->rule_count < count; self->rule_count++)
        self->rules[self->rule_count + 1] = rule_after(&self->rules[self->rule_count]);
    return &self->rules[count];
}

/* Sides whose covers say nothing count alike. */
static double cover_ratio(const sf_tree *tree, size_t node, size_t side)
{
    const double *covers = tree->covers + tree->branches[node].left, both = covers[0] + covers[1];
    return both > 0 && isfinite(both) ? covers[side] / both : 0.5;
}

sf_shap *sf_shap_create(const sf_boosted_model *model, const sf_kernels *kernels, size_t most_rows)
{
    assert(most_rows <= SF_MASK_ROWS);
    size_t depth = 0, nodes = 0;
    for (size_t t = 0; t < model->forest.count; t++) {
        depth = sf_max(depth, model->forest.trees[t].depth);
        nodes = sf_max(nodes, model->forest.trees[t].node_count);
    }
    const size_t features = model->binning.feature_count;
    const size_t points = (sf_min(depth, features) + 1) / 2;
    const size_t runs = sf_round_up(most_rows, SF_LABEL_RUN) / SF_LABEL_RUN;
    sf_shap *self = sf_alloc(1, sizeof *self);
    self->model = model;
    self->kernels = kernels;
    self->paths = sf_alloc(features, sizeof *self->paths);
    self->space = sf_alloc_aligned(2 * depth * points, sizeof *self->space);
    self->credits = sf_alloc_aligned(runs * features, sizeof *self->credits);
    self->splits = sf_alloc_aligned(nodes / 2, sizeof *self->splits);
    return self;
}

void sf_shap_destroy(sf_shap *shap)
{
    free(shap->splits);
    free(shap->credits);
    free(shap->space);
    free(shap->paths);
    free(shap);
}

/* `right` says which of the split's sides is the branch's right one. */
static void divide_rows(const sf_shap *self, const sf_branch *branch, const sf_row_mask *following,
                        size_t right, sf_shap_split *split)
{
    sf_row_mask goes_right;
    self->kernels->look_up_bins(sf_binned_column(self->rows, branch->feature), &branch->goes_left,
                                1, &goes_right);
    for (size_t w = 0; w < SF_COUNT(goes_right.words); w++) {
        const uint64_t all = following ? following->words[w] : UINT64_MAX;
        split->rows[right].words[w] = all & goes_right.words[w];
        split->rows[!right].words[w] = all & ~goes_right.words[w];
    }
}

/* Lists the splits from a node down, and returns the value that is expected there if no feature is
 * known. The path to it has so many `features`; all columns of a feature play as one. */
static double list_splits(sf_shap *self, size_t node, size_t features)
{
    const sf_tree *tree = self->tree;
    self->most_features = sf_max(self->most_features, features);
    if (sf_tree_is_leaf(tree, node)) return tree->values[node];

    const sf_branch *branch = &tree->branches[node];
    sf_shap_split *split = &self->splits[self->split_count++];
    split->feature = (uint32_t)self->model->binning.features[branch->feature].source;
    feature_path *path = &self->paths[split->feature];
    const feature_path above = *path;
    const size_t right = sf_tree_is_leaf(tree, branch->left) ? 0 : 1;
    split->share = above.rows ? above.share : 1;
    divide_rows(self, branch, above.rows, right, split);
    for (size_t side = 0; side < 2; side++) {
        const size_t child = branch->left + (side == right);
        split->ratios[side] = cover_ratio(tree, node, side == right);
        split->below[side] = sf_tree_is_leaf(tree, child) ? 0 : (uint32_t)self->split_count;
        *path = (feature_path){&split->rows[side], split->share * split->ratios[side]};
        split->values[side] = list_splits(self, child, features + !above.rows);
    }
    *path = above;
    return split->ratios[0] * split->values[0] + split->ratios[1] * split->values[1];
}

/* Adds to the credits, and returns the tree's part of the bias. */
static double explain_tree(sf_shap *self, const sf_tree *tree)
{
    self->tree = tree;
    self->split_count = self->most_features = 0;
    const double expected = list_splits(self, 0, 0);
    const size_t features = self->model->binning.feature_count;
    for (size_t run = 0; self->split_count > 0 && run * SF_LABEL_RUN < self->rows.count; run++) {
        const sf_shap_walk walk = {self->splits, rule_for(self, self->most_features), run,
                                   self->credits + run * features};
        self->kernels->shap(&walk, self->space);
    }
    return expected;
}

void sf_shap_explain(sf_shap *shap, sf_binned_rows rows, double *values)
{
    const sf_boosted_model *model = shap->model;
    const size_t features = model->binning.feature_count, width = model->outputs * (features + 1);
    const size_t runs = sf_round_up(rows.count, SF_LABEL_RUN) / SF_LABEL_RUN;
    shap->rows = rows;
    for (size_t output = 0; output < model->outputs; output++, values += features + 1) {
        memset(shap->credits, 0, runs * features * sizeof *shap->credits);
        double bias = model->base_margins[output];
        for (size_t t = output; t < model->forest.count; t += model->outputs)
            bias += explain_tree(shap, &model->forest.trees[t]);
        for (size_t r = 0; r < rows.count; r++) {
            const sf_run_values *credits = shap->credits + r / SF_LABEL_RUN * features;
            for (size_t f = 0; f < features; f++)
                values[r * width + f] = credits[f].of[r % SF_LABEL_RUN];
            values[r * width + features] = bias;
        }
    }
}
