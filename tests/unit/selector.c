/* Exact selection, against a sort. */
#include "support/check.h"

#include <math.h>
#include <stdlib.h>

#include "quantiles/selector.h"

enum { COUNT = 3000, KINDS = 6 };

static double value_of(size_t kind, size_t i)
{
    const double unit = sf_random_uniform(kind, i);
    switch (kind) {
    case 0: return unit - 0.5;
    case 1: return 14.62;
    case 2: return unit < 0.5 ? -INFINITY : INFINITY;
    case 3: return 1 + floor(unit * 900) * 0x1p-52;
    case 4: return ldexp(unit - 0.5, (int)(i % 2000) - 1000);
    default: return 1 + ldexp(1, -(int)(i % 53)); /* clusters within clusters */
    }
}

static void every_position(const void *context, int64_t count, int64_t *positions)
{
    (void)context;
    for (int64_t i = 0; i < count; i++) positions[i] = i;
}

static int compare_values(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static const sf_team alone = {.size = 1, .threads = 2};

/* Stops half way through every pass, and carries on from the saved state. */
static sf_selector *run_pass(sf_selector *selector, double values[KINDS][COUNT], sf_error *error)
{
    for (size_t kind = 0; kind < KINDS; kind++)
        sf_selector_fold(selector, 1, kind, values[kind], COUNT / 2);
    sf_selector_merge(selector, &alone);
    sf_record *state = sf_record_create();
    sf_selector_save(selector, state);
    sf_selector_destroy(selector);
    selector = sf_selector_create(KINDS, COUNT, COUNT, 2);
    assert_int_equal(sf_selector_restore(selector, state, error), SF_OK);
    sf_record_destroy(state);

    for (size_t kind = 0; kind < KINDS; kind++)
        sf_selector_fold(selector, 0, kind, values[kind] + COUNT / 2, COUNT / 2);
    sf_selector_merge(selector, &alone);
    sf_selector_narrow(selector, every_position, NULL, error);
    return selector;
}

static void fill(double values[KINDS][COUNT])
{
    for (size_t kind = 0; kind < KINDS; kind++)
        for (size_t i = 0; i < COUNT; i++) values[kind][i] = value_of(kind, i);
}

static void every_position_is_found_within_sixteen_passes(void **state)
{
    (void)state;
    static double values[KINDS][COUNT];
    fill(values);
    sf_error error = {0};
    sf_selector *selector = sf_selector_create(KINDS, COUNT, COUNT, 2);
    for (size_t pass = 0; pass < 16 && !sf_selector_is_done(selector); pass++) {
        selector = run_pass(selector, values, &error);
        assert_int_equal(error.status, SF_OK);
    }
    assert_true(sf_selector_is_done(selector));
    for (size_t kind = 0; kind < KINDS; kind++) {
        qsort(values[kind], COUNT, sizeof(double), compare_values);
        for (size_t i = 0; i < COUNT; i++)
            assert_close(sf_selector_value(selector, kind, i), values[kind][i], 0);
    }
    sf_selector_destroy(selector);
}

static void values_that_change_between_passes_are_noticed(void **state)
{
    (void)state;
    static double values[KINDS][COUNT];
    fill(values);
    sf_error error = {0};
    sf_selector *selector = run_pass(sf_selector_create(KINDS, COUNT, COUNT, 2), values, &error);
    values[3][0] = 7;
    selector = run_pass(selector, values, &error);
    assert_contains(error.message, "changed");
    sf_selector_destroy(selector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_position_is_found_within_sixteen_passes),
        cmocka_unit_test(values_that_change_between_passes_are_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
