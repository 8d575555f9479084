/* On the path to a leaf, let share[j] be the product of the cover ratios at the splits on feature
 * j, and follows[j] be 1 if the row takes all those turns, or else 0. With
 *
 *     q[j](t) = share[j]·(1 − t) + follows[j]·t,
 *
 * the leaf gives feature i its value times (follows[i] − share[i])·∫₀¹ Π(j ≠ i) q[j](t) dt, because
 * Shapley's weights are beta integrals. The integrand is a polynomial, so a Gauss-Legendre rule is
 * exact. No factor is negative, so deep paths lose no digits, as they do when the polynomial's
 * coefficients are unwound. Each turn adds the change that it makes to (follows − share) / q, times
 * the sum over the leaves below it, which takes one visit to each node. */
#include "model/trees/shap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { MOST_POINTS = (SF_MAX_DEPTH + 1) / 2, BATCH = 64 };

/* Exact on [0, 1] for degrees below 2·count. */
typedef struct {
    size_t count;
    double points[MOST_POINTS], weights[MOST_POINTS];
} quadrature;

/* A node on the present path, for a batch of rows. */
typedef struct {
    size_t feature; /* of the split above it; the next two are that feature's */
    double share, follows[BATCH];
    double products[MOST_POINTS][BATCH]; /* of every feature's q */
    double sums[MOST_POINTS][BATCH];     /* of value·product, over the leaves below */
} path_node;

struct sf_shap {
    const sf_boosted_model *model;
    double *biases;                    /* [outputs] */
    quadrature rules[MOST_POINTS + 1]; /* by their count */
    path_node *path;                   /* [depth + 1]; the root's stands for any unused feature */
};

/* One tree and one batch. */
typedef struct {
    const sf_tree *tree;
    const sf_binning *binning;
    const quadrature *rule;
    path_node *path;
    sf_binned_rows rows;
    double *values; /* [rows][width] */
    size_t width;
} walk;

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
static quadrature rule_after(const quadrature *before)
{
    quadrature rule = {.count = before->count + 1};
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

static size_t points_for(const sf_boosted_model *model, size_t depth)
{
    return (sf_min(depth, model->binning.feature_count) + 1) / 2;
}

/* Sides whose covers say nothing count alike. */
static double cover_ratio(const sf_tree *tree, size_t node, size_t side)
{
    const double *covers = tree->covers + tree->branches[node].left, both = covers[0] + covers[1];
    return both > 0 && isfinite(both) ? covers[side] / both : 0.5;
}

static double expected_value(const sf_tree *tree, size_t node)
{
    if (sf_tree_is_leaf(tree, node)) return tree->values[node];
    const size_t left = tree->branches[node].left;
    return cover_ratio(tree, node, 0) * expected_value(tree, left) +
           cover_ratio(tree, node, 1) * expected_value(tree, left + 1);
}

sf_shap *sf_shap_create(const sf_boosted_model *model)
{
    sf_shap *shap = sf_alloc(1, sizeof *shap);
    shap->model = model;
    shap->biases = sf_copy(model->base_margins, model->outputs, sizeof(double));
    size_t depth = 0;
    for (size_t t = 0; t < model->forest.count; t++) {
        shap->biases[t % model->outputs] += expected_value(&model->forest.trees[t], 0);
        depth = sf_max(depth, model->forest.trees[t].depth);
    }
    for (size_t count = 1; count <= points_for(model, depth); count++)
        shap->rules[count] = rule_after(&shap->rules[count - 1]);

    path_node *root = shap->path = sf_alloc(depth + 1, sizeof *root);
    root->share = 1;
    for (size_t r = 0; r < BATCH; r++) {
        root->follows[r] = 1;
        for (size_t k = 0; k < MOST_POINTS; k++) root->products[k][r] = 1;
    }
    return shap;
}

void sf_shap_destroy(sf_shap *shap)
{
    free(shap->path);
    free(shap->biases);
    free(shap);
}

/* The q of a row that follows. It is never 0, since no point is. */
static double factor(double share, double t)
{
    return share * (1 - t) + t;
}

/* All columns of a feature play as one. */
static size_t feature_of(const walk *self, const sf_branch *branch)
{
    return self->binning->features[branch->feature].source;
}

/* Fills the path_node below `parent`. `last` is the one after the feature's previous split. */
static void turn(const walk *self, size_t node, size_t side, const path_node *last,
                 path_node *parent)
{
    const sf_branch *branch = &self->tree->branches[node];
    const uint8_t *bins = self->rows.columns + branch->feature * self->rows.stride;
    const double ratio = cover_ratio(self->tree, node, side);
    const size_t rows = self->rows.count;
    path_node *child = parent + 1;
    child->feature = feature_of(self, branch);
    child->share = last->share * ratio;
    for (size_t r = 0; r < rows; r++)
        child->follows[r] =
            last->follows[r] * (sf_bin_set_has(&branch->goes_left, bins[r]) != side);

    for (size_t k = 0; k < self->rule->count; k++) {
        const double t = self->rule->points[k], before = factor(last->share, t);
        const double on_path = factor(child->share, t) / before,
                     off_path = child->share * (1 - t) / before;
        for (size_t r = 0; r < rows; r++) {
            const double otherwise = last->follows[r] != 0 ? off_path : ratio;
            child->products[k][r] =
                parent->products[k][r] * (child->follows[r] != 0 ? on_path : otherwise);
        }
    }
}

/* Credits that turn's feature, once the sums below it are known, and passes them up. */
static void credit(const walk *self, const path_node *last, path_node *parent)
{
    const path_node *child = parent + 1;
    const size_t rows = self->rows.count;
    double credits[BATCH] = {0};
    for (size_t k = 0; k < self->rule->count; k++) {
        const double t = self->rule->points[k], weight = self->rule->weights[k];
        const double before = (1 - last->share) / factor(last->share, t);
        const double on_path = weight * ((1 - child->share) / factor(child->share, t) - before),
                     off_path = weight * (-1 / (1 - t) - before);
        for (size_t r = 0; r < rows; r++) {
            credits[r] += child->sums[k][r] * (child->follows[r] != 0 ? on_path : off_path);
            parent->sums[k][r] += child->sums[k][r];
        }
    }
    /* For a row that had left the path already, (follows − share) / q stays −1 / (1 − t). */
    for (size_t r = 0; r < rows; r++)
        self->values[r * self->width + child->feature] += last->follows[r] * credits[r];
}

static void visit(const walk *self, size_t node, path_node *here)
{
    const bool leaf = sf_tree_is_leaf(self->tree, node);
    const double own = leaf ? self->tree->values[node] : 0;
    for (size_t k = 0; k < self->rule->count; k++)
        for (size_t r = 0; r < self->rows.count; r++) here->sums[k][r] = own * here->products[k][r];
    if (leaf) return;

    const sf_branch *branch = &self->tree->branches[node];
    const path_node *last = here;
    while (last > self->path && last->feature != feature_of(self, branch)) last--;
    for (size_t side = 0; side < 2; side++) {
        turn(self, node, side, last, here);
        visit(self, branch->left + side, here + 1);
        credit(self, last, here);
    }
}

void sf_shap_explain(sf_shap *shap, sf_binned_rows rows, double *values)
{
    const sf_boosted_model *model = shap->model;
    const size_t terms = model->binning.feature_count + 1, width = model->outputs * terms;
    memset(values, 0, rows.count * width * sizeof *values);
    for (size_t i = 0; i < rows.count * model->outputs; i++)
        values[(i + 1) * terms - 1] = shap->biases[i % model->outputs];

    for (size_t first = 0; first < rows.count; first += BATCH) {
        for (size_t t = 0; t < model->forest.count; t++) {
            const sf_tree *tree = &model->forest.trees[t];
            const walk self = {
                .tree = tree,
                .binning = &model->binning,
                .rule = &shap->rules[points_for(model, tree->depth)],
                .path = shap->path,
                .rows = {rows.columns + first, rows.stride, sf_min(rows.count - first, BATCH)},
                .values = values + first * width + t % model->outputs * terms,
                .width = width,
            };
            visit(&self, 0, shap->path);
        }
    }
}
