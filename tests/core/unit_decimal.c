#include "core/decimal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"

static void assert_like_printf(double value)
{
    char expected[SF_DECIMAL_BYTES], text[SF_DECIMAL_BYTES];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(expected, sizeof expected, "%.*g", digits, value);
        if (strtod(expected, NULL) == value) break;
    }
    assert_int_equal(sf_decimal_of_double(value, text), strlen(expected));
    assert_string_equal(text, expected);
}

static void doubles_at_the_edges_are_those_of_printf(void **state)
{
    (void)state;
    const double specials[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, 0.1, 0.3, 0.1 + 0.2, 5e-324};
    for (size_t i = 0; i < sizeof specials / sizeof *specials; i++) assert_like_printf(specials[i]);
    for (int power = -60; power <= 60; power++) {
        const double edges[] = {ldexp(1, power), pow(10, power), ldexp(1, power) + 0.5};
        for (size_t i = 0; i < 3; i++) {
            assert_like_printf(nextafter(edges[i], 0));
            assert_like_printf(-edges[i]);
            assert_like_printf(nextafter(edges[i], INFINITY));
        }
    }
}

static void random_doubles_are_those_of_printf(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < 100000; i++) {
        const double fraction = erand48(seed) + erand48(seed) * 0x1p-48;
        assert_like_printf(fraction * pow(10, i % 23 - 6));
        assert_like_printf(rint(fraction * 1e6) / pow(10, i % 11));
        assert_like_printf(ldexp(rint(ldexp(fraction, 53 - i % 9)), -(i % 13)));
    }
}

static void integers_are_those_of_printf(void **state)
{
    (void)state;
    const int64_t values[] = {0, 7, -1, 10, 1000, -120, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        char expected[SF_DECIMAL_BYTES], text[SF_DECIMAL_BYTES];
        const int length = snprintf(expected, sizeof expected, "%" PRId64, values[i]);
        assert_int_equal(sf_decimal_of_integer(values[i], text), length);
        assert_string_equal(text, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doubles_at_the_edges_are_those_of_printf),
        cmocka_unit_test(random_doubles_are_those_of_printf),
        cmocka_unit_test(integers_are_those_of_printf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
