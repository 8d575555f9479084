/* Walks and SHAP values against plain descents, in every set of kernels that this CPU runs. */
#include "support/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "model/trees/shap.h"
#include "model/trees/walk.h"
#include "support/kernel_sets.h"

enum { FEATURES = 7 };

/* Any set; a run from bin 0 or 1, which may be empty or hold all; or a run from further on. */
static sf_bin_set random_bins(uint64_t key)
{
    sf_bin_set set = {{0}};
    const size_t form = sf_random(key, 0) % 8, end = sf_random(key, 1) % (SF_MAX_BINS + 1);
    for (size_t bin = 0; bin < SF_MAX_BINS; bin++)
        if (form == 7 ? sf_random(key, 2 + bin) % 2 : bin >= form / 3 && bin < end)
            sf_bin_set_add(&set, bin);
    return set;
}

/* Splits random leaves. A leaf's value has all its digits, so that the order of sums shows. */
static sf_tree random_tree(uint64_t key, size_t splits)
{
    sf_tree tree = {0};
    sf_tree_add_leaf(&tree, 0.1, 1);
    for (uint64_t draw = 0; tree.node_count < 2 * splits; draw++) {
        const uint64_t choice = sf_random(key, draw);
        const size_t node = choice % tree.node_count;
        if (!sf_tree_is_leaf(&tree, node)) continue;
        tree.branches[node] = (sf_branch){(uint32_t)(draw % FEATURES), (uint32_t)tree.node_count,
                                          random_bins(choice)};
        for (uint64_t side = 0; side < 2; side++)
            sf_tree_add_leaf(&tree, sf_random_uniform(choice, side) - 0.5,
                             sf_random_uniform(choice, 2 + side));
    }
    sf_tree_finish(&tree);
    return tree;
}

/* With no more room than a kernel may read. The caller frees the columns. */
static sf_binned_rows random_rows(size_t count)
{
    const size_t stride = sf_round_up(count, SF_LABEL_RUN);
    uint8_t *columns = sf_alloc(FEATURES, stride);
    for (size_t i = 0; i < FEATURES * stride; i++) columns[i] = (uint8_t)sf_random(count, i);
    return (sf_binned_rows){columns, stride, count};
}

static size_t leaf_of(const sf_tree *tree, sf_binned_rows rows, size_t r)
{
    size_t node = 0;
    while (!sf_tree_is_leaf(tree, node)) {
        const sf_branch *branch = &tree->branches[node];
        node = branch->left +
               !sf_bin_set_has(&branch->goes_left, rows.columns[branch->feature * rows.stride + r]);
    }
    return node;
}

static void rows_reach_their_leaves_in_trees_of_any_size(void **state)
{
    (void)state;
    static const size_t sizes[] = {0, 1, 2, 40, 127, 255, 256, 511, 512, 3000},
                        counts[] = {1, 64, 65, 511, 512, 513, 1700};
    for (size_t trial = 0; trial < SF_COUNT(sizes) * SF_COUNT(counts); trial++) {
        sf_tree tree = random_tree(trial, sizes[trial % SF_COUNT(sizes)]);
        sf_walk *walk = sf_walk_create(&tree, 1, 1);
        const sf_binned_rows rows = random_rows(counts[trial / SF_COUNT(sizes)]);
        for (size_t s = 0; s < set_count; s++) {
            uint32_t *leaves = sf_alloc(rows.count, sizeof *leaves);
            sf_walk_find_leaves(walk, &sets[s], rows, leaves);
            for (size_t r = 0; r < rows.count; r++)
                assert_int_equal(leaves[r], leaf_of(&tree, rows, r));
            free(leaves);
        }
        free((void *)rows.columns);
        sf_walk_destroy(walk);
        sf_tree_free(&tree);
    }
}

/* Of up to `most_splits` each. */
static sf_forest random_forest(size_t trees, size_t most_splits)
{
    sf_forest forest = {0};
    for (size_t t = 0; t < trees; t++)
        *sf_forest_add(&forest) = random_tree(t, sf_random(trees, t) % (most_splits + 1));
    return forest;
}

static void check_margins(size_t trees, size_t most_splits, size_t outputs, size_t count)
{
    sf_forest forest = random_forest(trees, most_splits);
    sf_walk *walk = sf_walk_create(forest.trees, trees, outputs);
    const sf_binned_rows rows = random_rows(count);
    double *wanted = sf_alloc(outputs * rows.stride, sizeof *wanted);
    for (size_t t = 0; t < trees; t++)
        for (size_t r = 0; r < count; r++)
            wanted[t % outputs * rows.stride + r] +=
                forest.trees[t].values[leaf_of(&forest.trees[t], rows, r)];
    for (size_t s = 0; s < set_count; s++) {
        double *margins = sf_alloc(outputs * rows.stride, sizeof *margins);
        sf_walk_add(walk, &sets[s], rows, margins);
        assert_memory_equal(margins, wanted, outputs * rows.stride * sizeof *margins);
        free(margins);
    }
    free(wanted);
    free((void *)rows.columns);
    sf_walk_destroy(walk);
    sf_forest_free(&forest);
}

static void trees_add_to_their_outputs_in_order(void **state)
{
    (void)state;
    check_margins(0, 0, 2, 5);
    check_margins(23, 900, 1, 2100);
    check_margins(101, 5, 3, 530);
    check_margins(260, 400, 2, 70); /* more steps than a batch has */
}

static void shap_values_add_up_and_have_the_same_bits_beside_any_rows(void **state)
{
    (void)state;
    enum { OUTPUTS = 2, WIDTH = OUTPUTS * (FEATURES + 1), COUNT = SF_MASK_ROWS - 3 };
    sf_feature_bins *features = sf_alloc(FEATURES, sizeof *features);
    for (size_t f = 0; f < FEATURES; f++) features[f].source = f;
    sf_boosted_model model = {
        .binning = {.count = FEATURES, .features = features, .feature_count = FEATURES},
        .outputs = OUTPUTS,
        .base_margins = (double[OUTPUTS]){1, 2},
        .forest = random_forest(12, 90)};
    const sf_binned_rows rows = random_rows(COUNT);
    static double margins[OUTPUTS * SF_MASK_ROWS], wanted[COUNT * WIDTH], values[COUNT * WIDTH];
    sf_boosted_model_margins(&model, 6, sets, rows, NULL, margins);
    for (size_t s = 0; s < set_count; s++) {
        sf_shap *shap = sf_shap_create(&model, &sets[s], COUNT);
        sf_shap_explain(shap, rows, values);
        if (s == 0) memcpy(wanted, values, sizeof wanted);
        assert_memory_equal(values, wanted, sizeof wanted);
        sf_shap_explain(shap, sf_binned_slice(rows, 77, 65), values);
        assert_memory_equal(values, wanted + (size_t)77 * WIDTH, sizeof(double) * 65 * WIDTH);
        sf_shap_destroy(shap);
    }
    for (size_t i = 0; i < (size_t)COUNT * OUTPUTS; i++) {
        double sum = 0;
        for (size_t f = 0; f <= FEATURES; f++) sum += wanted[i * (FEATURES + 1) + f];
        assert_true(fabs(sum - margins[i % OUTPUTS * rows.stride + i / OUTPUTS]) < 1e-14);
    }
    free((void *)rows.columns);
    sf_forest_free(&model.forest);
    free(features);
}

/* Values on and beside cuts that floats cannot tell apart, or cannot hold. */
static void bins_are_exact_however_close_the_cuts_are(void **state)
{
    (void)state;
    static const double grids[][2] = {{0.1, 0.1},  {1.7e9, 1e-3},  {-1.7e9, 1e-3},
                                      {-1, 1e-8},  {-1, 0x1p-24},  {-1e300, 1e298},
                                      {0, 1e-310}, {-3e-44, 1e-45}};
    enum { CUTS = SF_MAX_BINS - 2, COUNT = 3 * SF_MAX_BINS };
    for (size_t trial = 0; trial < SF_COUNT(grids) * set_count; trial++) {
        const double *grid = grids[trial % SF_COUNT(grids)];
        double cuts[SF_MAX_BINS], values[COUNT];
        for (size_t k = 0; k < SF_MAX_BINS; k++) {
            const double cut = values[3 * k + 1] = grid[0] + (double)k * grid[1];
            values[3 * k] = nextafter(cut, -INFINITY);
            values[3 * k + 2] = nextafter(cut, INFINITY);
            cuts[k] = k < CUTS ? cut : NAN;
        }
        uint8_t bins[COUNT];
        sets[trial / SF_COUNT(grids)].bin(values, COUNT, cuts, bins);
        for (size_t r = 0; r < COUNT; r++) assert_int_equal(bins[r], 1 + sf_min((r + 2) / 3, CUTS));
    }
}

static void a_few_cuts_give_the_bins_that_start_at_them(void **state)
{
    (void)state;
    enum { COUNT = 360 };
    double values[COUNT] = {NAN, -INFINITY, INFINITY};
    for (size_t r = 3; r < COUNT; r++) values[r] = (double)(sf_random(1, r) % 60) / 2 - 2;
    for (sf_few_cuts few = {0};; few.count++) {
        for (size_t s = 0; s < set_count; s++) {
            uint8_t bins[COUNT];
            sets[s].bin_by_few(values, COUNT, &few, bins);
            for (size_t r = 0; r < COUNT; r++) {
                const size_t reached = (size_t)fmin(fmax(values[r] + 1, 0), (double)few.count);
                assert_int_equal(bins[r], isnan(values[r]) ? 0 : 1 + 10 * reached);
            }
        }
        if (few.count == SF_FEW_CUTS) break;
        few.cuts[few.count] = (double)few.count;
        few.rises[few.count] = 10;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_reach_their_leaves_in_trees_of_any_size),
        cmocka_unit_test(trees_add_to_their_outputs_in_order),
        cmocka_unit_test(shap_values_add_up_and_have_the_same_bits_beside_any_rows),
        cmocka_unit_test(bins_are_exact_however_close_the_cuts_are),
        cmocka_unit_test(a_few_cuts_give_the_bins_that_start_at_them),
    };
    return cmocka_run_group_tests(tests, find_sets, NULL);
}
