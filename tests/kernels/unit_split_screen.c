/* The screen that spares most cuts their score must never hold back one that could win. */
#include "support/check.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "kernels/screen.h"
#include "support/kernel_sets.h"

enum { CUTS = SF_MAX_BINS - 1 };

typedef struct {
    sf_split_rules rules;
    sf_pair running[SF_MAX_BINS];
} node;

static double pick(uint64_t seed, uint64_t which, const double *values, size_t count)
{
    return values[sf_random(seed, which) % count];
}

#define PICK(which, ...)                                                                           \
    pick(seed, which, (double[]){__VA_ARGS__}, SF_COUNT(((double[]){__VA_ARGS__})))

/* With bins that differ in weight by up to 2^spread, and a mean gradient from none to nearly all.
 */
static node random_node(uint64_t seed)
{
    const double bits = PICK(0, 4, 20, 33, 52), spread = PICK(1, 0, 0, 10, 45),
                 mean = PICK(2, 0, 0, 0.5, 0.999, -0.999999), g_unit = PICK(3, 1, 1e-90, 1e90),
                 h_unit = PICK(4, 1, 1e-30, 1e30), bound = PICK(5, INFINITY, INFINITY, 0.3, 1e-3);
    const double weight = bound * g_unit / h_unit;
    node self = {.rules = {.unit = {g_unit * exp2(-bits), h_unit * exp2(-bits)},
                           .l1 = g_unit * PICK(6, 0, 0, 0, 1e-3, 1),
                           .l2 = h_unit * PICK(7, 0, 1e-9, 1, 1e6),
                           .min_child_weight = h_unit * PICK(8, 0, 1, 60),
                           .bounds = {PICK(9, -1, -1, 0.5) * fmin(weight, 1e200), weight},
                           .direction = PICK(10, 0, 0, 1, -1)}};
    if (isinf(bound)) self.rules.bounds.lowest = -INFINITY;
    sf_pair sum = {0};
    for (uint64_t bin = 0; bin < SF_MAX_BINS; bin++) {
        const double h = exp2(bits - spread * sf_random_uniform(seed, 100 + bin)),
                     g = h *
                         (mean + (1 - fabs(mean)) * (2 * sf_random_uniform(seed, 400 + bin) - 1));
        if (sf_random(seed, 700 + bin) % 4)
            sum = sf_pair_add(sum, (sf_pair){(int64_t)g, (int64_t)h});
        self.running[bin] = sum;
    }
    return self;
}

static double gain_of(const node *self, sf_pair left)
{
    const sf_pair total = self->running[CUTS];
    const bool free = sf_rules_are_free(&self->rules);
    return sf_split_score(left, sf_pair_subtract(total, left), &self->rules, free) -
           sf_leaf_score(total, &self->rules, free);
}

static const sf_pair *copies_of(sf_pair sum)
{
    static sf_pair copies[SF_CUT_GROUP];
    for (size_t i = 0; i < SF_CUT_GROUP; i++) copies[i] = sum;
    return copies;
}

/* For sums that fit a word, at either shift. Returns whether they do. */
static bool check_packed(const node *self, size_t k, sf_pair offset, const sf_cut_screen *screen)
{
    const unsigned g_shift = k % 2 ? SF_PACKED_G_SHIFT : SF_COUNTED_G_SHIFT;
    const sf_pair sum = self->running[k];
    if (sum.h >> g_shift || (llabs(sum.g) + llabs(offset.g)) >> (62 - g_shift)) return false;
    const uint64_t word = ((uint64_t)sum.g << g_shift) + (uint64_t)sum.h;
    enum { COPIES = 32 };
    uint64_t copies[COPIES];
    for (size_t i = 0; i < COPIES; i++) copies[i] = word;
    const sf_packed_cuts cuts = {copies, 1 + k % COPIES,
                                 ((uint64_t)offset.g << g_shift) + (uint64_t)offset.h, g_shift};
    for (size_t s = 0; s < set_count; s++) assert_true(sets[s].screen_packed(cuts, screen));
    return true;
}

/* The cut fills its group, so that no other can pass for it. */
static void every_cut_passes_the_screen_for_its_own_gain(void **state)
{
    (void)state;
    size_t screened = 0, packed = 0;
    for (uint64_t seed = 0; seed < 20000; seed++) {
        const node self = random_node(seed);
        const sf_pair offset = seed % 2 ? self.running[0] : (sf_pair){0};
        for (size_t k = 0; k < CUTS; k++) {
            const double gain = gain_of(&self, sf_pair_subtract(self.running[k], offset));
            if (!(gain > 0)) continue;
            const sf_cut_screen screen = sf_cut_screen_for(self.running[CUTS], gain, &self.rules);
            screened += screen.bar > 0;
            packed += check_packed(&self, k, offset, &screen) && screen.bar > 0;
            for (size_t s = 0; s < set_count; s++)
                assert_true(
                    sets[s].screen_cuts((sf_cuts){copies_of(self.running[k]), SF_CUT_GROUP, offset},
                                        &screen) &
                    1);
        }
    }
    assert_true(screened > 50000 && packed > 10000);
}

static void only_the_group_of_a_cut_that_stands_out_passes(void **state)
{
    (void)state;
    for (size_t k = 1; k < CUTS; k++) {
        node self = {
            .rules = {.unit = {0x1p-40, 0x1p-30}, .l2 = 1, .bounds = {-INFINITY, INFINITY}}};
        for (size_t bin = 0; bin < SF_MAX_BINS; bin++)
            self.running[bin] =
                (sf_pair){bin == k ? -(INT64_C(1) << 44) : 0, (int64_t)(bin + 1) << 30};
        const double gain = gain_of(&self, self.running[k]);
        const sf_cut_screen below = sf_cut_screen_for(self.running[CUTS], 0.99 * gain, &self.rules),
                            above = sf_cut_screen_for(self.running[CUTS], 1.01 * gain, &self.rules);
        const sf_cuts cuts = {self.running, CUTS, {0}};
        for (size_t s = 0; s < set_count; s++) {
            assert_int_equal(sets[s].screen_cuts(cuts, &below), UINT32_C(1) << k / SF_CUT_GROUP);
            assert_int_equal(sets[s].screen_cuts(cuts, &above), 0);
        }
    }
}

static void a_packed_cut_passes_only_if_it_stands_out(void **state)
{
    (void)state;
    const sf_split_rules rules = {
        .unit = {0x1p-18, 0x1p-17}, .l2 = 1, .bounds = {-INFINITY, INFINITY}};
    for (size_t k = 1; k < CUTS; k++) {
        node self = {.rules = rules};
        uint64_t words[SF_MAX_BINS];
        for (size_t bin = 0; bin < SF_MAX_BINS; bin++) {
            const sf_pair sum = {bin == k ? -(INT64_C(1) << 24) : 0, (int64_t)(bin + 1) << 17};
            self.running[bin] = sum;
            words[bin] = ((uint64_t)sum.g << SF_PACKED_G_SHIFT) + (uint64_t)sum.h;
        }
        const double gain = gain_of(&self, self.running[k]);
        const sf_cut_screen below = sf_cut_screen_for(self.running[CUTS], 0.99 * gain, &rules),
                            above = sf_cut_screen_for(self.running[CUTS], 1.01 * gain, &rules);
        const sf_packed_cuts cuts = {words, CUTS, 0, SF_PACKED_G_SHIFT};
        for (size_t s = 0; s < set_count; s++) {
            assert_true(sets[s].screen_packed(cuts, &below));
            assert_false(sets[s].screen_packed(cuts, &above));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cut_passes_the_screen_for_its_own_gain),
        cmocka_unit_test(only_the_group_of_a_cut_that_stands_out_passes),
        cmocka_unit_test(a_packed_cut_passes_only_if_it_stands_out),
    };
    return cmocka_run_group_tests(tests, find_sets, NULL);
}
