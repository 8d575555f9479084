/* Every kernel set that this CPU runs, against plain loops and against the portable set's bits. */
#include "support/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "kernels/score.h"

enum { ROWS = 1544 };

static sf_kernels sets[3];
static size_t set_count;

static int find_sets(void **state)
{
    (void)state;
    const char *const names[] = {"portable", "avx2", "avx512"};
    for (size_t i = 0; i < SF_COUNT(names); i++) {
        if (sf_kernels_select(names[i], &sets[set_count], &(sf_error){0}) == SF_OK)
            set_count++;
        else
            print_message("This CPU does not run the %s kernels\n", names[i]);
    }
    return set_count == 0;
}

/* Within ±4; one in `gap` is NaN, and one is 0. */
static double *random_values(uint64_t seed, size_t count, size_t gap)
{
    double *values = sf_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = gap && i % gap == 1   ? NAN
                    : gap && i % gap == 2 ? 0
                                          : 8 * sf_random_uniform(seed, i) - 4;
    return values;
}

static uint8_t *random_bytes(uint64_t seed, size_t count)
{
    uint8_t *bytes = sf_alloc(count, 1);
    for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)sf_random(seed, i);
    return bytes;
}

static sf_bin_set random_set(uint64_t seed)
{
    sf_bin_set set;
    for (size_t i = 0; i < SF_COUNT(set.words); i++) set.words[i] = (uint32_t)sf_random(seed, i);
    return set;
}

static void an_unknown_set_is_refused(void **state)
{
    (void)state;
    sf_error error = {0};
    assert_int_equal(sf_kernels_select("sse9", &(sf_kernels){0}, &error), SF_INVALID);
    assert_contains(error.message, "sse9");
}

static void check_transpose(sf_transpose_kernel *kernel, size_t size, size_t rows, size_t columns,
                            size_t gap)
{
    const size_t row_bytes = columns * size + gap;
    char *stored = sf_alloc(rows * row_bytes + 1, 1);
    double *out = sf_alloc(columns * rows, sizeof *out);
    for (size_t i = 0; i < rows * columns; i++) {
        const double wide = (double)i + 0.5;
        const float narrow = (float)wide;
        memcpy(stored + 1 + i / columns * row_bytes + i % columns * size,
               size == 8 ? (const void *)&wide : &narrow, size);
    }
    kernel(stored + 1, row_bytes, rows, columns, out, rows);
    for (size_t i = 0; i < rows * columns; i++)
        assert_close(out[i % columns * rows + i / columns], (double)i + 0.5, 0);
    free(stored);
    free(out);
}

static void transposes_take_any_shape_and_alignment(void **state)
{
    (void)state;
    for (size_t s = 0; s < set_count; s++) {
        for (size_t shape = 0; shape < 400; shape++) {
            const size_t rows = shape % 20 + 1, columns = shape / 20 % 10 + 1,
                         gap = shape / 200 * 3;
            check_transpose(sets[s].transpose_f64, sizeof(double), rows, columns, gap);
            check_transpose(sets[s].transpose_f32, sizeof(float), rows, columns, gap);
        }
    }
}

static void a_digest_adds_up_and_notices_a_change(void **state)
{
    (void)state;
    double *values = random_values(1, ROWS, 9);
    uint64_t keys[ROWS];
    for (size_t r = 0; r < ROWS; r++) keys[r] = sf_random(2, r);
    const uint64_t whole = sets->digest(values, keys, ROWS);
    for (size_t s = 0; s < set_count; s++)
        assert_int_equal(sets[s].digest(values, keys, 77) +
                             sets[s].digest(values + 77, keys + 77, ROWS - 77),
                         whole);
    values[1] = -NAN;
    assert_int_equal(sets->digest(values, keys, ROWS), whole);
    values[5] = nextafter(values[5], 9);
    assert_int_not_equal(sets->digest(values, keys, ROWS), whole);
    free(values);
}

static void moments_skip_missing_values(void **state)
{
    (void)state;
    double *values = random_values(3, ROWS, 7);
    sf_moments plain = {.min = INFINITY, .max = -INFINITY};
    for (size_t r = 0; r < ROWS; r++) {
        if (isnan(values[r])) continue;
        plain.count++;
        plain.zeros += values[r] == 0;
        plain.min = fmin(plain.min, values[r]);
        plain.max = fmax(plain.max, values[r]);
        plain.magnitude_sum += fabs(values[r]);
        for (int k = 0; k < 4; k++) plain.power[k] += pow(values[r] - 0.3, k + 1);
    }
    const sf_moments portable = sets->moments(values, ROWS, 0.3);
    assert_memory_equal(&portable, &plain, offsetof(sf_moments, magnitude_sum));
    assert_close(portable.magnitude_sum, plain.magnitude_sum, 1e-10);
    for (size_t k = 0; k < 4; k++) assert_close(portable.power[k], plain.power[k], 1e-9);
    for (size_t s = 1; s < set_count; s++) {
        const sf_moments own = sets[s].moments(values, ROWS, 0.3);
        assert_memory_equal(&own, &portable, sizeof own);
    }
    free(values);
}

static void centring_blanks_the_rows_that_do_not_count(void **state)
{
    (void)state;
    double *values = random_values(4, ROWS, 7), *factors = random_values(5, ROWS, 0);
    for (size_t r = 1; r < ROWS; r += 7) factors[r] = 0;
    for (size_t s = 0; s < set_count; s++) {
        double out[ROWS], largest[ROWS];
        for (size_t r = 0; r < ROWS; r++) largest[r] = 2;
        sets[s].centre(values, factors, ROWS, 0.3, out);
        sets[s].track_largest(values, ROWS, largest);
        for (size_t r = 0; r < ROWS; r++) {
            assert_close(out[r], r % 7 == 1 ? 0 : (values[r] - 0.3) * factors[r], 0);
            assert_close(largest[r], r % 7 == 1 ? INFINITY : fmax(fabs(values[r]), 2), 0);
        }
    }
    free(values);
    free(factors);
}

static void gram_adds_to_the_lower_triangle(void **state)
{
    (void)state;
    enum { COLUMNS = 12, USED = ROWS - 8 };
    double *panel = random_values(6, (size_t)COLUMNS * ROWS, 0);
    for (size_t s = 0; s < set_count; s++) {
        double gram[COLUMNS][COLUMNS] = {{0}};
        sets[s].gram(panel, ROWS, USED, COLUMNS, *gram);
        sets[s].gram(panel, ROWS, USED, COLUMNS, *gram);
        for (size_t i = 0; i < COLUMNS; i++) {
            for (size_t j = 0; j <= i; j++) {
                long double sum = 0;
                for (size_t r = 0; r < USED; r++)
                    sum += (long double)panel[i * ROWS + r] * panel[j * ROWS + r];
                assert_close(gram[i][j], (double)(2 * sum), 1e-10);
            }
        }
    }
    free(panel);
}

static void a_bin_counts_the_cuts_at_or_below_a_value(void **state)
{
    (void)state;
    double *values = random_values(7, ROWS, 11), cuts[SF_MAX_BINS];
    values[3] = INFINITY, values[4] = -INFINITY;
    for (size_t count = 0; count <= SF_MAX_BINS - 2; count++) {
        for (size_t k = 0; k < SF_MAX_BINS; k++) cuts[k] = k < count ? ((double)k - 100) / 32 : NAN;
        for (size_t s = 0; s < set_count; s++) {
            uint8_t bins[ROWS];
            sets[s].bin(values, ROWS, cuts, bins);
            for (size_t r = 0; r < ROWS; r++) {
                const double below = fmin(fmax(floor(32 * values[r]) + 101, 0), (double)count);
                assert_int_equal(bins[r], isnan(values[r]) ? 0 : 1 + (size_t)below);
            }
        }
    }
    free(values);
}

static double plain_loss(sf_loss loss, double margin, double target)
{
    return loss == SF_LOSS_SQUARED ? (margin - target) * (margin - target) / 2
                                   : log1p(exp(margin)) - target * margin;
}

static void gradients_are_the_derivatives_of_the_loss(void **state)
{
    (void)state;
    enum { COUNT = ROWS - 3 };
    const double step = 1e-4;
    double *margins = random_values(8, COUNT, 0), targets[COUNT], weights[COUNT];
    for (size_t r = 0; r < COUNT; r++)
        targets[r] = (double)(r % 2), weights[r] = 1 + (double)(r % 3);
    for (sf_loss loss = 0; loss < SF_LOSS_COUNT; loss++) {
        sf_gradient portable[COUNT], own[COUNT];
        const sf_loss_sums sums =
            sets->gradients[loss](margins, targets, weights, COUNT, (sf_scale){4, 0.5}, portable);
        sf_loss_sums plain = {0};
        for (size_t r = 0; r < COUNT; r++) {
            const double here = plain_loss(loss, margins[r], targets[r]);
            const double up = plain_loss(loss, margins[r] + step, targets[r]),
                         down = plain_loss(loss, margins[r] - step, targets[r]);
            assert_close(portable[r].g / (4 * weights[r]), (up - down) / (2 * step), 1e-6);
            assert_close(portable[r].h / (0.5 * weights[r]), (up - 2 * here + down) / (step * step),
                         1e-5);
            plain.loss += weights[r] * here * (loss == SF_LOSS_SQUARED ? 2 : 1);
            plain.g += fabsf(portable[r].g);
            plain.h += portable[r].h;
        }
        assert_close(sums.loss, plain.loss, 1e-13 * plain.loss);
        assert_close(sums.g, plain.g, 1e-7 * plain.g);
        assert_close(sums.h, plain.h, 1e-7 * plain.h);
        for (size_t s = 1; s < set_count; s++) {
            const sf_loss_sums same =
                sets[s].gradients[loss](margins, targets, weights, COUNT, (sf_scale){4, 0.5}, own);
            assert_memory_equal(&same, &sums, sizeof sums);
            assert_memory_equal(own, portable, sizeof own);
        }
    }
    free(margins);
}

static void histograms_are_exact_at_every_width(void **state)
{
    (void)state;
    enum { COUNT = 501, BINS = SF_SLAB_WIDTH * SF_BIN_STRIDE };
    uint8_t *slab = random_bytes(9, (size_t)ROWS * SF_SLAB_WIDTH);
    uint16_t indices[COUNT];
    sf_gradient gradients[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        indices[i] = (uint16_t)(3 * i), gradients[i] = (sf_gradient){(float)i - 200.25F, (float)i};
    for (size_t trial = 0; trial < set_count * SF_SLAB_WIDTH; trial++) {
        const sf_kernels *set = &sets[trial / SF_SLAB_WIDTH];
        const size_t width = trial % SF_SLAB_WIDTH + 1;
        sf_pair *bins = sf_alloc_aligned(BINS, sizeof *bins),
                *plain = sf_alloc(BINS, sizeof *plain);
        _Alignas(16) sf_pair pairs[COUNT];
        const uint8_t *rows[COUNT + SF_LOOKAHEAD] = {0};
        set->stage_rows(slab, width, indices, gradients, COUNT, (sf_scale){0x1p40, 2}, rows, pairs);
        set->histogram(rows, pairs, COUNT, width, bins);
        for (size_t i = 0; i < COUNT; i++) {
            for (size_t f = 0; f < width; f++) {
                sf_pair *bin = &plain[f * SF_BIN_STRIDE + slab[3 * i * width + f]];
                *bin = sf_pair_add(
                    *bin, (sf_pair){(4 * (int64_t)i - 801) * (INT64_C(1) << 38), 2 * (int64_t)i});
            }
        }
        assert_memory_equal(bins, plain, BINS * sizeof *bins);
        free(bins);
        free(plain);
    }
    free(slab);
}

static void the_scan_finds_the_first_best_split(void **state)
{
    (void)state;
    for (size_t count = 1; count < SF_MAX_BINS; count += 7) {
        const sf_split_rules rules = {
            {0x1p-30, 0x1p-31}, (double)(count % 2), 1, (double)(count % 5)};
        const sf_pair start = {1 << 29, 1 << 28};
        sf_pair bins[SF_MAX_BINS], total = start, left = start;
        for (size_t k = 0; k < count; k++) {
            bins[k] = k % 3 ? (sf_pair){(int32_t)sf_random(count, k), (uint32_t)sf_random(k, count)}
                            : (sf_pair){0};
            total = sf_pair_add(total, bins[k]);
        }
        double highest = 0;
        size_t first = 0, best;
        for (size_t k = 0; k < count; left = sf_pair_add(left, bins[k++])) {
            const sf_pair right = sf_pair_subtract(total, left);
            const double score = sf_leaf_score(left, &rules) + sf_leaf_score(right, &rules);
            const double lighter = fmin(sf_hessian(left.h, &rules), sf_hessian(right.h, &rules));
            if (lighter > 0 && lighter >= rules.min_child_weight && score > highest)
                highest = score, first = k;
        }
        for (size_t s = 0; s < set_count; s++) {
            assert_close(sets[s].scan_splits(bins, count, start, total, &rules, &best), highest, 0);
            assert_int_equal(best, first);
        }
    }
}

static void check_partition(const sf_kernels *set, const uint8_t *column,
                            const sf_bin_set *goes_left, size_t count)
{
    uint16_t *indices = sf_alloc(count, sizeof *indices),
             *spare_indices = sf_alloc(count + 16, sizeof *indices);
    sf_gradient *gradients = sf_alloc(count, sizeof *gradients),
                *spares = sf_alloc(count + 16, sizeof *spares);
    double margins[ROWS] = {0};
    for (size_t i = 0; i < count; i++)
        indices[i] = (uint16_t)i, gradients[i] = (sf_gradient){(float)i, -(float)i};
    const size_t left =
        set->partition(column, goes_left, count, indices, gradients, spare_indices, spares);
    set->settle(column, goes_left, count, indices, (double[]){1, 2}, margins);
    for (size_t r = 0, next[] = {0, left}; r < count; r++) {
        const bool right = !sf_bin_set_has(goes_left, column[r]);
        const size_t place = next[right]++;
        assert_in_range(place, right ? left : 0, (right ? count : left) - 1);
        assert_int_equal(indices[place], r);
        assert_true(gradients[place].g == (float)r && gradients[place].h == -(float)r);
        assert_close(margins[r], 1 + right, 0);
    }
    free(indices);
    free(spare_indices);
    free(gradients);
    free(spares);
}

static void partitions_are_stable_and_settling_follows_them(void **state)
{
    (void)state;
    uint8_t *column = random_bytes(10, ROWS);
    sf_bin_set choices[] = {random_set(11), {{0}}, {{0}}};
    memset(&choices[2], 0xff, sizeof *choices);
    for (size_t s = 0; s < set_count; s++)
        for (size_t count = 0; count <= ROWS; count += count < 40 ? 1 : 47)
            for (size_t i = 0; i < SF_COUNT(choices); i++)
                check_partition(&sets[s], column, &choices[i], count);
    free(column);
}

static void a_walk_stops_at_shallow_leaves(void **state)
{
    (void)state;
    enum { COUNT = ROWS - 5 };
    sf_branch branches[] = {
        {1, 1, random_set(12)}, {.left = 1}, {0, 3, random_set(13)}, {.left = 3}, {.left = 4}};
    for (size_t node = 0; node < SF_COUNT(branches); node++)
        if (branches[node].left == node)
            memset(&branches[node].goes_left, 0xff, sizeof(sf_bin_set));
    uint8_t *columns = random_bytes(14, (size_t)2 * ROWS);
    for (size_t s = 0; s < set_count; s++) {
        double margins[ROWS] = {0};
        sets[s].walk(branches, (double[]){0, 1, 2, 3, 4}, 2, columns, ROWS, COUNT, margins);
        for (size_t r = 0; r < ROWS; r++) {
            const double leaf = sf_bin_set_has(&branches[0].goes_left, columns[ROWS + r]) ? 1
                                : sf_bin_set_has(&branches[2].goes_left, columns[r])      ? 3
                                                                                          : 4;
            assert_close(margins[r], r < COUNT ? leaf : 0, 0);
        }
    }
    free(columns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_set_is_refused),
        cmocka_unit_test(transposes_take_any_shape_and_alignment),
        cmocka_unit_test(a_digest_adds_up_and_notices_a_change),
        cmocka_unit_test(moments_skip_missing_values),
        cmocka_unit_test(centring_blanks_the_rows_that_do_not_count),
        cmocka_unit_test(gram_adds_to_the_lower_triangle),
        cmocka_unit_test(a_bin_counts_the_cuts_at_or_below_a_value),
        cmocka_unit_test(gradients_are_the_derivatives_of_the_loss),
        cmocka_unit_test(histograms_are_exact_at_every_width),
        cmocka_unit_test(the_scan_finds_the_first_best_split),
        cmocka_unit_test(partitions_are_stable_and_settling_follows_them),
        cmocka_unit_test(a_walk_stops_at_shallow_leaves),
    };
    return cmocka_run_group_tests(tests, find_sets, NULL);
}
