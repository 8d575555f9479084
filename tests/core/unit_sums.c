/* Order-free sums, and the wide numbers that they end in. */
#include "support/check.h"

#include <float.h>
#include <math.h>

#include "core/bits.h"
#include "core/memory.h"
#include "core/sums.h"

/* Of either sign, with an exponent within ±range. */
static double wild_number(uint64_t seed, uint64_t index, uint64_t range)
{
    const int exponent = (int)(sf_random(seed + 1, index) % (2 * range + 1)) - (int)range;
    return ldexp(sf_random_uniform(seed, index) - 0.5, exponent);
}

static void any_order_and_grouping_give_the_same_words(void **state)
{
    (void)state;
    enum { TERMS = 1009, GROUPS = 7 };
    for (uint64_t seed = 0; seed < 50; seed++) {
        sf_sums whole = sf_sums_create(1, 4), merged = sf_sums_create(1, 4), groups[GROUPS];
        for (size_t g = 0; g < GROUPS; g++) groups[g] = sf_sums_create(1, 4);
        for (uint64_t i = 0; i < TERMS; i++) {
            sf_sums_add(&whole, 0, wild_number(seed, i, 20 * seed));
            const uint64_t shuffled = (i * 577 + seed) % TERMS;
            sf_sums_add(&groups[sf_random(seed, i) % GROUPS], 0,
                        wild_number(seed, shuffled, 20 * seed));
        }
        for (size_t g = 0; g < GROUPS; g++) {
            sf_sums_merge(&merged, &groups[g]);
            sf_sums_free(&groups[g]);
        }
        assert_memory_equal(whole.words, merged.words,
                            sf_sums_word_count(&whole) * sizeof(int64_t));
        sf_sums_free(&whole);
        sf_sums_free(&merged);
    }
}

static void a_small_term_survives_the_cancellation_of_large_ones(void **state)
{
    (void)state;
    sf_sums sums = sf_sums_create(1, 7);
    sf_sums_add(&sums, 0, 0.1);
    for (uint64_t i = 0; i < 1000; i++) sf_sums_add(&sums, 0, wild_number(3, i, 60));
    for (uint64_t i = 0; i < 1000; i++) sf_sums_add(&sums, 0, -wild_number(3, i, 60));
    assert_close(sf_wide_value(sf_sums_get(&sums, 0)), 0.1, 0);
    sf_sums_free(&sums);
}

static void products_are_added_without_rounding(void **state)
{
    (void)state;
    sf_sums sums = sf_sums_create(1, 7);
    sf_sums_add_product(&sums, 0, 1 + DBL_EPSILON, 1 - DBL_EPSILON);
    sf_sums_add(&sums, 0, -1);
    assert_close(sf_wide_value(sf_sums_get(&sums, 0)), -DBL_EPSILON * DBL_EPSILON, 0);
    sf_sums_free(&sums);
}

static void a_sum_holds_two_to_the_thirty_terms(void **state)
{
    (void)state;
    sf_sums sums = sf_sums_create(1, 4), twin = sf_sums_create(1, 4);
    const double all_ones = 0x1.fffffffffffffp63;
    sf_sums_add(&sums, 0, all_ones);
    for (int doubling = 0; doubling < 30; doubling++) {
        sf_sums_reset(&twin);
        sf_sums_merge(&twin, &sums);
        sf_sums_merge(&sums, &twin);
    }
    assert_close(sf_wide_value(sf_sums_get(&sums, 0)), 0x1p30 * all_ones, 0);
    sf_sums_free(&sums);
    sf_sums_free(&twin);
}

static void every_double_survives_being_widened(void **state)
{
    (void)state;
    const double edges[] = {0,      1,       -1,        DBL_MAX, -DBL_MAX, DBL_MIN, DBL_TRUE_MIN,
                            0x1p31, -0x1p31, 0x1p32 - 1};
    for (size_t i = 0; i < SF_COUNT(edges); i++)
        assert_close(sf_wide_value(sf_wide_of(edges[i])), edges[i], 0);
    for (uint64_t i = 0; i < 10000; i++)
        assert_close(sf_wide_value(sf_wide_of(wild_number(5, i, 1020))), wild_number(5, i, 1020),
                     0);
}

static void wide_arithmetic_rounds_as_the_hardware_does(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 10000; i++) {
        const double a = wild_number(7, i, 40), b = wild_number(9, i, 40);
        const sf_wide x = sf_wide_of(a), y = sf_wide_of(b);
        assert_close(sf_wide_value(sf_wide_add(x, y)), a + b, 0);
        assert_close(sf_wide_value(sf_wide_subtract(x, y)), a - b, 0);
        assert_close(sf_wide_value(sf_wide_multiply(x, y)), a * b, 0);
        assert_close(sf_wide_value(sf_wide_subtract(sf_wide_multiply(x, y), sf_wide_of(a * b))),
                     fma(a, b, -a * b), 0);
        assert_close(sf_wide_ratio(x, y), a / b, 0);
    }
}

static void ratios_and_roots_pass_through_numbers_beyond_a_double(void **state)
{
    (void)state;
    const sf_wide huge = sf_wide_of(3e300), square = sf_wide_multiply(huge, huge);
    assert_close(sf_wide_ratio(square, huge), 3e300, 0);
    assert_close(sf_wide_root_ratio(square, sf_wide_of(1)), 3e300, 3e300 * DBL_EPSILON);
    assert_close(sf_wide_value(square), INFINITY, 0);
    assert_close(sf_wide_ratio(huge, sf_wide_of(0)), NAN, 0);
    assert_int_equal(sf_wide_exponent(sf_wide_scaled(0.75, 5000)), 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_and_grouping_give_the_same_words),
        cmocka_unit_test(a_small_term_survives_the_cancellation_of_large_ones),
        cmocka_unit_test(products_are_added_without_rounding),
        cmocka_unit_test(a_sum_holds_two_to_the_thirty_terms),
        cmocka_unit_test(every_double_survives_being_widened),
        cmocka_unit_test(wide_arithmetic_rounds_as_the_hardware_does),
        cmocka_unit_test(ratios_and_roots_pass_through_numbers_beyond_a_double),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
