/* Cuts, split search, and fixed-point sums at counts that no test could load. */
#include "support/check.h"

#include <math.h>
#include <stdlib.h>

#include "core/bits.h"
#include "core/fixed_point.h"
#include "core/memory.h"
#include "kernels/score.h"
#include "model/classes.h"
#include "trees/bins/cuts.h"
#include "trees/grow/grower.h"
#include "trees/grow/splits.h"

enum { SAMPLE = 25500 };

static size_t cut_values(const double *values, size_t count, size_t bins, double *cuts)
{
    uint64_t *keys = sf_alloc(count, sizeof *keys);
    for (size_t i = 0; i < count; i++) keys[i] = sf_key_of(values[i]);
    const size_t made = sf_cuts_choose(keys, count, NULL, 0, bins, cuts);
    free(keys);
    return made;
}

static size_t count_between(const double *values, double low, double high)
{
    size_t count = 0;
    for (size_t i = 0; i < SAMPLE; i++) count += values[i] >= low && values[i] < high;
    return count;
}

static void few_values_get_a_bin_each(void **state)
{
    (void)state;
    double cuts[SF_MAX_BINS];
    assert_int_equal(
        cut_values((double[]){2, 1, INFINITY, 1, 1, nextafter(2, 3), -INFINITY}, 7, 255, cuts), 4);
    assert_memory_equal(cuts, ((double[]){1, 1.5, nextafter(2, 3), INFINITY}), 4 * sizeof(double));
}

static void a_value_that_the_sample_missed_gets_a_bin(void **state)
{
    (void)state;
    double cuts[SF_MAX_BINS];
    const uint64_t sample[] = {sf_key_of(0), 0, sf_key_of(0)},
                   distinct[] = {sf_key_of(8), sf_key_of(0), 0};
    assert_int_equal(sf_cuts_choose(sample, 3, distinct, 3, 255, cuts), 1);
    assert_close(cuts[0], 4, 0);
}

static void continuous_values_fill_the_bins_evenly(void **state)
{
    (void)state;
    static double values[SAMPLE];
    double cuts[SF_MAX_BINS];
    for (size_t i = 0; i < SAMPLE; i++) values[i] = exp(20 * sf_random_uniform(1, i));
    assert_int_equal(cut_values(values, SAMPLE, 255, cuts), 254);
    for (size_t k = 1; k < 254; k++)
        assert_int_equal(count_between(values, cuts[k - 1], cuts[k]), 100);
}

static void a_dominant_value_takes_one_bin_and_leaves_the_rest(void **state)
{
    (void)state;
    static double values[SAMPLE];
    double cuts[SF_MAX_BINS];
    for (size_t i = 0; i < SAMPLE; i++) values[i] = i % 10 ? 0 : sf_random_uniform(2, i) - 0.5;
    assert_int_equal(cut_values(values, SAMPLE, 255, cuts), 254);
    for (size_t k = 1; k < 254; k++) {
        const size_t count = count_between(values, cuts[k - 1], cuts[k]);
        if (cuts[k - 1] <= 0 && cuts[k] > 0)
            assert_int_equal(count, SAMPLE - SAMPLE / 10);
        else
            assert_in_range(count, 1, 11);
    }
}

static sf_split find(const sf_split_rules *rules, const sf_pair *bins, size_t bin_count,
                     bool has_levels)
{
    sf_kernels kernels;
    assert_int_equal(sf_kernels_select(NULL, &kernels, &(sf_error){0}), SF_OK);
    sf_split best = SF_NO_SPLIT;
    sf_pair running[SF_MAX_BINS] = {0};
    sf_running_sums(bins, bin_count, running);
    sf_split_search search;
    sf_split_search_begin(&search, &kernels, rules, (sf_random_cuts){0}, &best);
    sf_split_search_try(&search,
                        &(sf_feature_bins){.bin_count = bin_count, .has_levels = has_levels}, 0,
                        rules->direction, running);
    sf_split_search_end(&search);
    return best;
}

static void missing_values_go_where_they_gain_most(void **state)
{
    (void)state;
    const sf_split_rules rules = {.bounds = {-INFINITY, INFINITY}, .unit = {1, 1}};
    assert_int_equal(
        *find(&rules, (sf_pair[]){{-9, 9}, {-5, 5}, {20, 20}}, 3, false).goes_left.words, 0x3);
    assert_int_equal(
        *find(&rules, (sf_pair[]){{9, 9}, {-20, 20}, {5, 5}}, 3, false).goes_left.words, 0x2);
    assert_int_equal(
        *find(&rules, (sf_pair[]){{9, 9}, {-20, 20}, {-5, 5}}, 3, false).goes_left.words, 0x1);
}

static void what_a_node_never_saw_goes_to_its_heavier_side(void **state)
{
    (void)state;
    const sf_split_rules rules = {.bounds = {-INFINITY, INFINITY}, .unit = {1, 1}};
    assert_int_equal(
        *find(&rules, (sf_pair[]){{0}, {9, 9}, {-5, 5}, {0}, {7, 7}}, 5, true).goes_left.words,
        0x1b);
    assert_int_equal(
        *find(&rules, (sf_pair[]){{0}, {1, 1}, {-5, 5}, {0}, {2, 2}}, 5, true).goes_left.words,
        0x12);
}

static void a_pure_node_is_not_split_for_rounding(void **state)
{
    (void)state;
    const sf_split_rules rules = {.bounds = {-INFINITY, INFINITY}, .unit = {0.1, 0.3}};
    for (int64_t n = 1; n < 200; n++)
        assert_close(
            find(&rules, (sf_pair[]){{0}, {7 * n, n}, {7L * 13, 13}, {7L * 3, 3}}, 4, false).gain,
            0, 0);
}

/* The histogram of `rows` rows in each of two bins, with gradients of −0.7 and 0.3 and hessians of
 * 0.21, through the same scale and truncation as real rows. */
static void sums_over_more_than_two_to_the_thirty_one_rows_neither_overflow_nor_blur(void **state)
{
    (void)state;
    const sf_gradient gradients[] = {{-0.7F, 0.21F}, {0.3F, 0.21F}};
    for (int64_t rows = (INT64_C(1) << 31) + 1; rows < SF_MAX_ROWS / 2; rows *= 3) {
        const double n = (double)rows;
        const sf_scale scale = {sf_fixed_point_scale(sf_wide_of(n)),
                                sf_fixed_point_scale(sf_wide_of(2 * n * 0.21))};
        sf_pair bins[3] = {0};
        for (size_t bin = 1; bin < 3; bin++) {
            bins[bin] = sf_pair_of(gradients[bin - 1], scale);
            assert_false(__builtin_mul_overflow(bins[bin].g, rows, &bins[bin].g));
            assert_false(__builtin_mul_overflow(bins[bin].h, rows, &bins[bin].h));
        }
        const sf_split_rules rules = {.bounds = {-INFINITY, INFINITY},
                                      .unit = {1 / scale.g, 1 / scale.h},
                                      .l2 = 1,
                                      .min_child_weight = 1};
        const sf_split split = find(&rules, bins, 3, false);
        assert_close(sf_leaf_weight(split.left, &rules), 0.7 / 0.21, 1e-5);
        assert_close(sf_leaf_weight(split.right, &rules), -0.3 / 0.21, 1e-5);
        assert_close(split.gain / n, (0.49 + 0.09 - 0.08) / 0.21, 1e-5);
        assert_close(sf_hessian(split.left.h + split.right.h, &rules) / n, 0.42, 1e-6);
    }
}

static void the_first_classes_do_not_depend_on_the_order_of_rows(void **state)
{
    (void)state;
    enum { ROWS = 300 };
    static sf_class_list parts[4];
    for (uint64_t trial = 0; trial < 50; trial++) {
        for (size_t i = 0; i < SF_COUNT(parts); i++) parts[i] = (sf_class_list){.room = 6};
        uint64_t first_keys[6] = {0};
        for (size_t row = 0, found = 0; row < ROWS; row++) {
            const size_t shuffled = row * 77 % ROWS;
            sf_classes_note(&parts[row % 4], 1 + sf_random(trial, shuffled) % 20, (sf_row)shuffled);
            size_t known = 0;
            while (known < found && first_keys[known] != 1 + sf_random(trial, row) % 20) known++;
            if (known == found && found < 6) first_keys[found++] = 1 + sf_random(trial, row) % 20;
        }
        for (size_t i = 1; i < SF_COUNT(parts); i++) sf_classes_unite(parts, &parts[i]);
        for (size_t i = 0; i < 6; i++)
            assert_int_not_equal(sf_classes_find(parts, first_keys[i]), SF_NOT_FOUND);
        assert_int_equal(parts->items[parts->latest].key, first_keys[5]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_classes_do_not_depend_on_the_order_of_rows),
        cmocka_unit_test(few_values_get_a_bin_each),
        cmocka_unit_test(a_value_that_the_sample_missed_gets_a_bin),
        cmocka_unit_test(continuous_values_fill_the_bins_evenly),
        cmocka_unit_test(a_dominant_value_takes_one_bin_and_leaves_the_rest),
        cmocka_unit_test(missing_values_go_where_they_gain_most),
        cmocka_unit_test(what_a_node_never_saw_goes_to_its_heavier_side),
        cmocka_unit_test(a_pure_node_is_not_split_for_rounding),
        cmocka_unit_test(sums_over_more_than_two_to_the_thirty_one_rows_neither_overflow_nor_blur),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
