/* The project's own exp and log, keys and random numbers. */
#include "support/check.h"

#include <float.h>

#include "core/elementary.h"
#include "core/memory.h"

static void assert_within_two_ulps(double actual, long double exact)
{
    const double nearest = fabs((double)exact);
    assert_close((double)(actual - exact), 0, 2 * (nextafter(nearest, INFINITY) - nearest));
}

static void exp_and_log_are_within_two_ulps(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 100000; i++) {
        const double unit = sf_random_uniform(1, i), x = (unit - 0.5) * (i % 2 ? 1400 : 4);
        assert_within_two_ulps(sf_exp(x), expl(x));
        assert_within_two_ulps(sf_logarithm(exp(x)), logl(exp(x)));
        const double small = ldexp(unit, -(int)(i % 60));
        assert_within_two_ulps(sf_log1p_unit(small), log1pl(small));
    }
}

static void extreme_margins_give_probabilities(void **state)
{
    (void)state;
    assert_close(sf_sigmoid(0), 0.5, 0);
    assert_close(sf_sigmoid(1e300), 1, 0);
    assert_close(sf_sigmoid(-1e300), 0, 1e-300);
    assert_close(sf_sigmoid(-50), exp(-50), 4 * DBL_EPSILON * exp(-50));
}

static void keys_sort_as_their_values(void **state)
{
    (void)state;
    const double values[] = {-INFINITY,    -DBL_MAX, -1,      -DBL_TRUE_MIN, 0,
                             DBL_TRUE_MIN, 1,        DBL_MAX, INFINITY};
    for (size_t i = 0; i < SF_COUNT(values); i++) {
        assert_close(sf_value_of(sf_key_of(values[i])), values[i], 0);
        if (i > 0) assert_true(sf_key_of(values[i - 1]) < sf_key_of(values[i]));
    }
    assert_int_equal(sf_key_of(-0.0), sf_key_of(0.0));
}

/* Validation sets in stored results depend on it. */
static void the_random_stream_is_splitmix64(void **state)
{
    (void)state;
    assert_int_equal(sf_random(0, 0), UINT64_C(0xe220a8397b1dcdaf));
    assert_int_equal(sf_random(0, 1), UINT64_C(0x6e789e6aa1b965f4));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exp_and_log_are_within_two_ulps),
        cmocka_unit_test(extreme_margins_give_probabilities),
        cmocka_unit_test(keys_sort_as_their_values),
        cmocka_unit_test(the_random_stream_is_splitmix64),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
