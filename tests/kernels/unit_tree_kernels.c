/* The kernels that grow trees, in every set that this CPU runs. */
#include "support/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/bits.h"
#include "core/memory.h"
#include "kernels/score.h"
#include "support/kernel_sets.h"

enum { ROWS = 1600, OUTPUTS = 3 };

static const double parameters[SF_LOSS_COUNT] = {[SF_LOSS_HUBER] = 1.5,
                                                 [SF_LOSS_QUANTILE] = 0.8,
                                                 [SF_LOSS_TWEEDIE] = 1.3,
                                                 [SF_LOSS_GAUSSIAN] = 0.4};

static double plain_loss(sf_loss loss, const double *m, double y)
{
    const double p = parameters[loss], miss = fabs(*m - y), mean = exp(*m);
    switch (loss) {
    case SF_LOSS_SQUARED: return miss * miss;
    case SF_LOSS_ABSOLUTE: return miss;
    case SF_LOSS_HUBER: return miss < p ? miss * miss / 2 : p * (miss - p / 2);
    case SF_LOSS_QUANTILE: return miss * (y > *m ? p : 1 - p);
    case SF_LOSS_LOGISTIC: return log1p(mean) - y * *m;
    case SF_LOSS_SOFTMAX: return log(mean + exp(m[1]) + exp(m[2])) - m[(size_t)y];
    case SF_LOSS_POISSON: return 2 * ((y > 0 ? y * log(y / mean) : 0) - y + mean);
    case SF_LOSS_GAMMA: return 2 * (log(mean / y) + y / mean - 1);
    case SF_LOSS_TWEEDIE:
        return 2 * (pow(y, 2 - p) / (1 - p) / (2 - p) - y * pow(mean, 1 - p) / (1 - p) +
                    pow(mean, 2 - p) / (2 - p));
    default: return m[1] + pow(miss / exp(m[1]), 2) / 2 + log(2 * M_PI) / 2;
    }
}

/* By finite differences, in the units and with the stand-ins that losses.h states. */
static sf_scale expected_gradient(sf_loss loss, double *margins, size_t output, double target)
{
    const double step = 1e-4, here = plain_loss(loss, margins, target), margin = margins[output];
    margins[output] = margin + step;
    const double up = plain_loss(loss, margins, target);
    margins[output] = margin - step;
    const double down = plain_loss(loss, margins, target);
    margins[output] = margin;
    const double g = (up - down) / (2 * step), h = (up - 2 * here + down) / (step * step),
                 variance = exp(2 * parameters[loss]);
    switch (loss) {
    case SF_LOSS_LOGISTIC: return (sf_scale){g, h};
    case SF_LOSS_SOFTMAX: return (sf_scale){g, 2 * h};
    case SF_LOSS_POISSON: return (sf_scale){g / 2, h / 2 * exp(0.7)};
    case SF_LOSS_GAMMA: return (sf_scale){g / 2, (1 + h / 2) / 2};
    case SF_LOSS_ABSOLUTE:
    case SF_LOSS_HUBER:
    case SF_LOSS_QUANTILE: return (sf_scale){g, 1};
    case SF_LOSS_GAUSSIAN:
        return output ? (sf_scale){g, 2} : (sf_scale){g * variance, h * variance};
    default: return (sf_scale){g / 2, h / 2};
    }
}

static void check_gradients(const sf_scored_rows *rows, size_t output, sf_scale scale,
                            const sf_gradient *gradients, sf_gradient_sizes sizes)
{
    sf_gradient_sizes plain = {0};
    for (size_t r = 0; r < rows->count; r++) {
        double margins[OUTPUTS];
        for (size_t k = 0; k < OUTPUTS; k++) margins[k] = rows->margins[k * ROWS + r];
        const sf_scale wanted = expected_gradient(rows->loss, margins, output, rows->targets[r]),
                       own = {gradients[r].g / scale.g, gradients[r].h / scale.h};
        const double size =
            1 + plain_loss(rows->loss, margins, rows->targets[r]) + fabs(wanted.g) + wanted.h;
        assert_close(own.g / rows->weights[r], wanted.g, 1e-6 * fabs(size));
        assert_close(own.h / rows->weights[r], wanted.h, 1e-5 * fabs(size));
        plain =
            (sf_gradient_sizes){{plain.mass.g + fabs(own.g), plain.mass.h + own.h},
                                {fmax(plain.largest.g, fabs(own.g)), fmax(plain.largest.h, own.h)}};
    }
    assert_close(sizes.mass.g / plain.mass.g, 1, 1e-7);
    assert_close(sizes.mass.h / plain.mass.h, 1, 1e-7);
    assert_close(sizes.largest.g / plain.largest.g, 1, 1e-7);
    assert_close(sizes.largest.h / plain.largest.h, 1, 1e-7);
}

static void gradients_are_the_derivatives_of_the_loss(void **state)
{
    (void)state;
    static sf_gradient portable[OUTPUTS][ROWS], own[OUTPUTS][ROWS];
    const sf_scale scales[OUTPUTS] = {{4, 0.5}, {1, 8}, {2, 2}};
    double *margins = random_values(8, (size_t)OUTPUTS * ROWS, 0), targets[ROWS], weights[ROWS];
    for (size_t i = 0; i < (size_t)OUTPUTS * ROWS; i++)
        margins[i] = floor(64 * margins[i]) / 128 + 0.003; /* clear of the kinks */
    for (sf_loss loss = 0; loss < SF_LOSS_COUNT; loss++) {
        const sf_scored_rows rows = {
            loss,     parameters[loss],
            ROWS - 3, loss == SF_LOSS_SOFTMAX ? 3 : loss == SF_LOSS_GAUSSIAN ? 2 : 1,
            ROWS,     margins,
            targets,  weights,
            NULL};
        double plain = 0;
        for (size_t r = 0; r < rows.count; r++) {
            targets[r] = (double)(r % (loss == SF_LOSS_LOGISTIC ? 2 : 3)) +
                         (loss == SF_LOSS_GAMMA ? 0.25 : 0);
            weights[r] = 1 + (double)(r % 5);
            plain += weights[r] * plain_loss(loss,
                                             (double[]){margins[r], margins[ROWS + r],
                                                        margins[(size_t)2 * ROWS + r]},
                                             targets[r]);
        }
        sf_gradient_sizes sizes[OUTPUTS], own_sizes[OUTPUTS];
        const double total = sets->evaluate(&rows, scales, *portable, sizes);
        assert_close(total, plain, 1e-13 * plain);
        for (size_t k = 0; k < rows.outputs; k++)
            check_gradients(&rows, k, scales[k], portable[k], sizes[k]);
        for (size_t s = 0; s < set_count; s++) {
            assert_close(sets[s].evaluate(&rows, NULL, NULL, NULL), total, 0);
            assert_close(sets[s].evaluate(&rows, scales, *own, own_sizes), total, 0);
            assert_memory_equal(own_sizes, sizes, rows.outputs * sizeof *sizes);
            assert_memory_equal(own, portable, rows.outputs * sizeof *own);
        }
    }
    free(margins);
}

/* Of every third row. Packed gradients are rounded, and the others are exact here. */
static void check_histogram(const sf_kernels *set, unsigned g_shift, size_t width,
                            const uint8_t *slab)
{
    const bool packed = g_shift == SF_PACKED_G_SHIFT, counted = g_shift == SF_COUNTED_G_SHIFT;
    enum { COUNT = ROWS / 3, BINS = SF_SLAB_WIDTH * SF_BIN_STRIDE };
    const sf_scale scale = {packed ? 1 : counted ? 0x1p20 : 0x1p40, 2};
    sf_gradient gradients[ROWS];
    sf_entry entries[ROWS];
    for (size_t r = 0; r < ROWS; r++) gradients[r] = (sf_gradient){(float)r - 700.25F, (float)r};
    set->enter_rows(gradients, ROWS, packed ? scale : (sf_scale){0}, entries);
    if (counted) set->enter_counted(gradients, ROWS, scale.g, entries);
    sf_pair *bins = sf_alloc_aligned(BINS, sizeof *bins), *plain = sf_alloc(BINS, sizeof *plain);
    for (size_t i = 0; i < COUNT; i++) {
        entries[i] = entries[3 * i];
        const int64_t r = 3 * (int64_t)i;
        for (size_t f = 0; f < width; f++) {
            sf_pair *bin = &plain[f * SF_BIN_STRIDE + slab[3 * i * width + f]];
            *bin = sf_pair_add(*bin,
                               (sf_pair){packed ? r - 700 : (4 * r - 2801) * (int64_t)(scale.g / 4),
                                         counted ? 1 : 2 * r});
        }
    }

    _Alignas(16) uint64_t words[SF_WIDE_BINS * COUNT];
    uint64_t *sums = sf_alloc(BINS, sizeof *sums);
    const uint8_t *rows[COUNT + SF_ROWS_AHEAD] = {0};
    const sf_staged_rows staged = {rows, words};
    uint8_t lanes[SF_SLAB_WIDTH];
    for (size_t f = 0; f < SF_SLAB_WIDTH; f++) lanes[f] = (uint8_t)f;
    if (g_shift)
        set->stage_packed(slab, width, entries, COUNT, g_shift, staged);
    else
        set->stage_wide(slab, width, entries, COUNT, gradients, scale, staged);
    for (size_t first = 0; first < width; first += SF_PASS_WIDTH)
        set->histogram(g_shift ? SF_PACKED_BINS : SF_WIDE_BINS, staged, COUNT, lanes + first,
                       sf_min(width - first, SF_PASS_WIDTH), g_shift ? sums : (uint64_t *)bins);
    for (int twice = 0; g_shift && twice < 2; twice++) set->unpack(sums, BINS, g_shift, bins);
    assert_memory_equal(bins, plain, BINS * sizeof *bins);
    free(sums);
    free(bins);
    free(plain);
}

static void histograms_are_exact_at_every_width(void **state)
{
    (void)state;
    uint8_t *slab = random_bytes(9, (size_t)ROWS * SF_SLAB_WIDTH);
    for (size_t s = 0; s < set_count; s++)
        for (size_t width = 1; width <= SF_SLAB_WIDTH; width++)
            for (size_t i = 0; i < 3; i++)
                check_histogram(&sets[s], (unsigned[]){0, SF_PACKED_G_SHIFT, SF_COUNTED_G_SHIFT}[i],
                                width, slab);
    free(slab);
}

static void a_packed_bin_holds_its_most_rows_of_the_largest_size(void **state)
{
    (void)state;
    for (size_t trial = 0; trial < 4 * set_count; trial++) {
        const sf_kernels *set = &sets[trial / 4];
        const bool counted = trial / 2 % 2;
        const unsigned g_shift = counted ? SF_COUNTED_G_SHIFT : SF_PACKED_G_SHIFT;
        const int64_t size = counted ? (1 << SF_COUNTED_G_BITS) - 64 : (1 << SF_PACKED_G_BITS) - 1,
                      g = trial % 2 ? size : -size, h = counted ? 1 : (1 << SF_PACKED_H_BITS) - 1;
        const sf_entry entry =
            sf_entry_of(SF_PACKED_ROWS - 1, (sf_gradient){(float)g, (float)h}, (sf_scale){1, 1});
        assert_int_equal(sf_entry_index(entry), SF_PACKED_ROWS - 1);
        const uint8_t slab = 0, *row;
        uint64_t bins[8] = {0};
        set->stage_packed(&slab, 0, &entry, 1, g_shift, (sf_staged_rows){&row, bins + 5});
        bins[5] *= SF_PACKED_ROWS;
        uint64_t same[8], words[8];
        memcpy(same, bins, sizeof bins);
        sf_pair sums[8] = {0}, running[8];
        set->unpack(bins, 8, g_shift, sums);
        set->accumulate(same, 8, words);
        set->expand(words, 8, g_shift, running);
        for (size_t bin = 0; bin < 8; bin++)
            assert_memory_equal(&running[bin], &sums[sf_min(bin, 5)], sizeof *sums);
        assert_memory_equal(same, (uint64_t[8]){0}, sizeof same);
        assert_true(sums[5].g == g * SF_PACKED_ROWS && sums[5].h == h * SF_PACKED_ROWS);
    }
}

static void running_sums_are_exact_at_every_length(void **state)
{
    (void)state;
    for (size_t trial = 0; trial < set_count * SF_MAX_BINS; trial++) {
        const size_t count = 1 + trial / set_count;
        uint64_t bins[SF_MAX_BINS + 1], running[SF_MAX_BINS + 1] = {0}, sum = 0;
        for (size_t bin = 0; bin <= count; bin++) bins[bin] = sf_random(trial, bin);
        sets[trial % set_count].accumulate(bins, count, running);
        for (size_t bin = 0; bin < count; bin++) {
            assert_int_equal(running[bin], sum += sf_random(trial, bin));
            assert_int_equal(bins[bin], 0);
        }
        assert_int_equal(bins[count], sf_random(trial, count));
        assert_int_equal(running[count], 0);
    }
}

static void the_scan_finds_the_first_best_split(void **state)
{
    (void)state;
    for (size_t count = 1; count < SF_MAX_BINS; count++) {
        const sf_bounds bounds[] = {{-INFINITY, INFINITY}, {-0.01, 0.02}, {1, 2}};
        const sf_split_rules rules = {{0x1p-50, 0x1p-51},
                                      (double)(count % 2),
                                      1,
                                      (double)(count % 5),
                                      bounds[count % 7 / 2 % 3],
                                      count % 11 > 8 ? 2 * (double)(count % 2) - 1 : 0};
        const sf_pair offset = {1 << 29, 1 << 28};
        sf_pair running[SF_MAX_BINS], total = {1 << 30, 1 << 30};
        for (size_t k = 0; k < count; k++) {
            running[k] = total;
            if (k % 3)
                total = sf_pair_add(total, (sf_pair){(int64_t)sf_random(count, k) >> 12,
                                                     (int64_t)(sf_random(k, count) >> 12)});
        }
        double highest = -INFINITY;
        size_t first = 0, best;
        for (size_t k = 0; k < count; k++) {
            const sf_pair left = sf_pair_subtract(running[k], offset);
            const double score = sf_split_score(left, sf_pair_subtract(total, left), &rules,
                                                sf_rules_are_free(&rules));
            if (score > highest) highest = score, first = k;
        }
        for (size_t s = 0; s < set_count; s++) {
            assert_close(sets[s].scan_cuts((sf_cuts){running, count, offset}, total, &rules, &best),
                         highest, 0);
            assert_int_equal(best, first);
        }
    }
}

static void bounds_that_do_not_bind_change_no_score(void **state)
{
    (void)state;
    const sf_split_rules rules = {.unit = {0.5, 0.25}, .l1 = 2, .l2 = 3, .bounds = {-1, 9}};
    for (int64_t g = -90; g <= 20; g++)
        assert_close(sf_leaf_score((sf_pair){g, 20}, &rules, false),
                     sf_leaf_score((sf_pair){g, 20}, &rules, true), 1e-12);
    assert_close(sf_leaf_weight((sf_pair){100, 20}, &rules), -1, 0);
    assert_close(sf_leaf_score((sf_pair){100, 20}, &rules, false), 2 * 50 - 8 - 2 * 2, 0);
}

/* The node has one row in `rarity`, but for a long gap after every hundred. */
static void check_partition(const sf_kernels *set, const uint8_t *column,
                            const sf_bin_set *goes_left, size_t most, size_t rarity)
{
    sf_entry *before = sf_alloc(most, sizeof *before);
    size_t count = 0;
    for (size_t r = 0; r < SF_PACKED_ROWS && count < most; r++) {
        if (sf_random(most, r) % rarity) continue;
        before[count++] = sf_entry_of(r, (sf_gradient){-(float)r, (float)r}, (sf_scale){1, 1});
        if (rarity > 1 && count % 100 == 0) r += 1000;
    }
    sf_entry *entries = sf_alloc(count + 1, sizeof *entries),
             *spares = sf_alloc(count + 16, sizeof *spares);
    memcpy(entries, before, count * sizeof *entries);
    entries[count] = 77;
    const size_t left = set->partition(column, goes_left, count, entries, spares);
    for (size_t i = 0, next[] = {0, left}; i < count; i++) {
        const bool right = !sf_bin_set_has(goes_left, column[sf_entry_index(before[i])]);
        const size_t place = next[right]++;
        assert_in_range(place, right ? left : 0, (right ? count : left) - 1);
        assert_int_equal(entries[place], before[i]);
    }
    assert_int_equal(entries[count], 77);
    free(before);
    free(entries);
    free(spares);
}

static void partitions_are_stable(void **state)
{
    (void)state;
    static const size_t rarities[] = {1, 2, 20, 33, 200};
    uint8_t *column = random_bytes(10, SF_PACKED_ROWS);
    sf_bin_set choices[] = {random_set(11), {{0}}, {{0}}};
    memset(&choices[2], 0xff, sizeof *choices);
    for (size_t s = 0; s < set_count; s++)
        for (size_t count = 0; count < (size_t)2 * SF_PACKED_ROWS;
             count += count < 70 ? 1 : count / 3)
            for (size_t i = 0; i < SF_COUNT(choices) * SF_COUNT(rarities); i++)
                check_partition(&sets[s], column, &choices[i % SF_COUNT(choices)], count,
                                rarities[i / SF_COUNT(choices)]);
    free(column);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_are_the_derivatives_of_the_loss),
        cmocka_unit_test(histograms_are_exact_at_every_width),
        cmocka_unit_test(a_packed_bin_holds_its_most_rows_of_the_largest_size),
        cmocka_unit_test(running_sums_are_exact_at_every_length),
        cmocka_unit_test(the_scan_finds_the_first_best_split),
        cmocka_unit_test(bounds_that_do_not_bind_change_no_score),
        cmocka_unit_test(partitions_are_stable),
    };
    return cmocka_run_group_tests(tests, find_sets, NULL);
}
