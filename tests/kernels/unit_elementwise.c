/* The element-wise kernel against the C library's long doubles. */
#include "core/bits.h"
#include "core/memory.h"
#include "support/check.h"
#include "support/kernel_sets.h"

enum { COUNT = 1 << 13, DRAWS = 6 };

static const double specials[] = {
    0,
    1,
    2,
    3,
    0.5,
    10,
    0.1,
    1e-17,
    709.7,
    745,
    1e22,
    0x1p53,
    DBL_MAX,
    DBL_MIN,
    DBL_TRUE_MIN,
    INFINITY,
    NAN,
    M_PI,
    M_PI_2,
    0x1p20,
    1074,
    1023,
    1e300,
    0x1p52 + 1,
    1 + DBL_EPSILON,
    1 - DBL_EPSILON / 2,
    0x1.6ac5b262ca1ffp849, /* the double that is nearest to a multiple of π/2 */
    0x1.6c6cbc45dc8dep5,   /* and the nearest of the small ones */
};

static long double python_modulo(double a, double b)
{
    const double rest = fmod(a, b);
    if (rest == 0) return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static long double reference(sf_operation operation, double a, double b)
{
    if (isnan(a) || (operation >= SF_OP_ADD && isnan(b))) return NAN;
    switch (operation) {
    case SF_OP_EXP: return expl(a);
    case SF_OP_LOG: return logl(a);
    case SF_OP_LOG10: return log10l(a);
    case SF_OP_LOG1P: return log1pl(a);
    case SF_OP_SIN: return sinl(a);
    case SF_OP_COS: return cosl(a);
    case SF_OP_TAN: return tanl(a);
    case SF_OP_POWER: return b == 0.5 ? sqrtl(a) : powl(a, b);
    case SF_OP_ATAN2: return atan2l(a, b);
    case SF_OP_HYPOT: return hypotl(a, b);
    default: return python_modulo(a, b);
    }
}

/* Draw 0 is every pair of special values. Draw 5 has powers that nearly overflow or underflow. */
static void draw_operands(uint64_t draw, double *a, double *b)
{
    const size_t count = SF_COUNT(specials);
    for (size_t r = 0; r < COUNT; r++) {
        const double u = 2 * sf_random_uniform(draw, r) - 1;
        const double v = 2 * sf_random_uniform(draw + DRAWS, r) - 1;
        const double pairs[DRAWS][2] = {
            {specials[r / 4 % count] * (r & 1 ? -1 : 1),
             specials[r / 4 / count % count] * (r & 2 ? -1 : 1)},
            {4 * u, 4 * v},
            {750 * u, rint(100 * v)},
            {ldexp(u, (int)(r % 100) - 60), ldexp(v, (int)(r % 37) - 20)},
            {sf_double_of(sf_random(draw, r)), sf_double_of(sf_random(draw + DRAWS, r))},
            {1 + u / 2, 740 * v / log(1 + u / 2)}};
        a[r] = pairs[draw][0];
        b[r] = pairs[draw][1];
    }
}

static double ulps_off(double actual, long double exact)
{
    const double rounded = (double)exact;
    if (isnan(rounded) || isnan(actual)) return isnan(rounded) && isnan(actual) ? 0 : INFINITY;
    if (!signbit(actual) != !signbit(rounded)) return INFINITY;
    if (isinf(rounded) || exact == 0) return actual == rounded ? 0 : INFINITY;
    const int exponent = fabsl(exact) < DBL_MIN ? DBL_MIN_EXP - 1 : ilogbl(exact);
    return (double)ldexpl(fabsl(actual - exact), DBL_MANT_DIG - 1 - exponent);
}

static void functions_are_within_one_ulp(void **state)
{
    (void)state;
    static const sf_operation operations[] = {SF_OP_EXP,   SF_OP_LOG,   SF_OP_LOG10, SF_OP_LOG1P,
                                              SF_OP_SIN,   SF_OP_COS,   SF_OP_TAN,   SF_OP_POWER,
                                              SF_OP_ATAN2, SF_OP_HYPOT, SF_OP_MODULO};
    static double a[COUNT], b[COUNT], result[COUNT];
    for (uint64_t draw = 0; draw < DRAWS; draw++) {
        draw_operands(draw, a, b);
        for (const sf_operation *op = operations; op < operations + SF_COUNT(operations); op++) {
            sets[0].elementwise(*op, a, b, a, COUNT, result);
            for (size_t r = 0; r < COUNT; r++) {
                const double off = ulps_off(result[r], reference(*op, a[r], b[r]));
                if (!(off <= (*op == SF_OP_MODULO ? 0 : 1)))
                    fail_msg("operation %d of %a and %a is %a, %g ulp off", *op, a[r], b[r],
                             result[r], off);
            }
        }
    }
}

static void every_set_gives_the_same_bits(void **state)
{
    (void)state;
    static double a[COUNT], b[COUNT], raw[COUNT], results[2][COUNT];
    for (uint64_t draw = 0; draw < DRAWS; draw++) {
        draw_operands(draw, a, b);
        for (sf_operation op = 0; op < SF_OPERATION_COUNT; op++) {
            unsigned events[2];
            for (size_t s = 0; s < set_count; s++) {
                events[s > 0] = sets[s].elementwise(op, a, b, a, COUNT, raw);
                sets[s].elementwise(SF_OP_COPY, raw, raw, raw, COUNT, results[s > 0]);
                if (s == 0) continue;
                assert_int_equal(events[1], events[0]);
                assert_memory_equal(results[1], results[0], sizeof raw);
            }
        }
    }
}

static double computed(sf_operation operation, double a, double b)
{
    double result[SF_LANES];
    const double as[SF_LANES] = {a}, bs[SF_LANES] = {b};
    sets[0].elementwise(operation, as, bs, as, SF_LANES, result);
    return result[0];
}

static void whole_results_are_exact(void **state)
{
    (void)state;
    for (int base = 2; base <= 100; base++) {
        double power = 1;
        for (int n = 0; power < (base == 10 ? 2e22 : 0x1p53); n++) {
            assert_close(computed(SF_OP_POWER, base, n), power, 0);
            if (base == 10) assert_close(computed(SF_OP_LOG10, power, 0), n, 0);
            if (base == 10) assert_close(computed(SF_OP_LOG10, 1 / power, 0), -n, 0);
            power *= base;
        }
        assert_close(computed(SF_OP_HYPOT, base * base - 1, 2 * base), base * base + 1, 0);
    }
    for (int n = -1074; n <= 1023; n++) assert_close(computed(SF_OP_POWER, 2, n), ldexp(1, n), 0);
}

static void narrowing_rounds_as_a_float_does(void **state)
{
    (void)state;
    const double values[] = {0.1, -0.7, 16777217, 16777219, 1 - 1e-9, 0, INFINITY, NAN};
    for (size_t i = 0; i < SF_COUNT(values); i++)
        assert_close(computed(SF_OP_NARROW, values[i], FLT_EPSILON), (float)values[i], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_within_one_ulp),
        cmocka_unit_test(every_set_gives_the_same_bits),
        cmocka_unit_test(whole_results_are_exact),
        cmocka_unit_test(narrowing_rounds_as_a_float_does),
    };
    return cmocka_run_group_tests(tests, find_sets, NULL);
}
