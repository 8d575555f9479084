/* Exact selection, against a sort. */
#include "support/check.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "stage/selection/selector.h"

enum { COUNT = 3000, KINDS = 7, SHARES = 40 };

static double value_of(size_t kind, size_t i)
{
    const double unit = sf_random_uniform(kind, i);
    switch (kind) {
    case 0: return unit - 0.5;
    case 1: return 14.62;
    case 2: return unit < 0.5 ? -INFINITY : INFINITY;
    case 3: return 1 + floor(unit * 900) * 0x1p-52;
    case 4: return ldexp(unit - 0.5, (int)(i % 2000) - 1000);
    case 5: return (double[]){-INFINITY, -DBL_MAX, -0.0, 0, DBL_MAX, INFINITY}[i % 6];
    default: return 1 + ldexp(1, -(int)(i % 53)); /* clusters within clusters */
    }
}

static double values[KINDS][COUNT], weights[COUNT];
static sf_kernels kernels;
static const sf_team alone = {.size = 1, .threads = 2};

static int fill(void **state)
{
    (void)state;
    for (size_t kind = 0; kind < KINDS; kind++)
        for (size_t i = 0; i < COUNT; i++) values[kind][i] = value_of(kind, i);
    return (int)sf_kernels_select(NULL, &kernels, &(sf_error){0});
}

static int compare_values(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Place i is i times the number that `context` points to. */
static double in_steps(const void *context, const sf_census *census, size_t index)
{
    (void)census;
    return (double)index * *(const double *)context;
}

static double even_shares(const void *context, const sf_census *census, size_t index)
{
    (void)context, (void)census;
    return (double)index / SHARES;
}

static sf_selector_plan plan_of(size_t searches, sf_place_of *place_of, const void *context)
{
    return (sf_selector_plan){KINDS,    searches, COUNT,    place_of == even_shares,
                              place_of, context,  &kernels, alone.threads,
                              0};
}

static void fold_half(sf_selector *selector, sf_selector_plan plan, size_t half)
{
    const size_t first = half * COUNT / 2;
    if (plan.weighted) sf_selector_weigh(selector, half, weights + first, COUNT / 2);
    for (size_t c = 0; c < plan.columns; c++)
        sf_selector_fold(selector, half, c, values[c % KINDS] + first,
                         plan.weighted ? weights + first : NULL, COUNT / 2);
    sf_selector_merge(selector, &alone);
}

/* Stops half way through, and carries on from the saved state. */
static sf_selector *run_pass(sf_selector *selector, sf_selector_plan plan, sf_error *error)
{
    fold_half(selector, plan, 1);
    sf_record *state = sf_record_create();
    sf_selector_save(selector, state);
    sf_selector_destroy(selector);
    selector = sf_selector_create(plan);
    assert_int_equal(sf_selector_restore(selector, state, error), SF_OK);
    sf_record_destroy(state);
    fold_half(selector, plan, 0);
    sf_selector_narrow(selector, &alone, error);
    return selector;
}

static sf_selector *run_unbroken(size_t passes, sf_selector_plan plan)
{
    sf_selector *selector = sf_selector_create(plan);
    for (; passes > 0; passes--) {
        for (size_t half = 0; half < 2; half++) fold_half(selector, plan, half);
        assert_int_equal(sf_selector_narrow(selector, &alone, &(sf_error){0}), SF_OK);
    }
    return selector;
}

static sf_selector *run_within(size_t passes, sf_selector_plan plan)
{
    sf_error error = {0};
    sf_selector *selector = sf_selector_create(plan);
    for (; passes > 0 && !sf_selector_is_done(selector); passes--) {
        selector = run_pass(selector, plan, &error);
        assert_int_equal(error.status, SF_OK);
    }
    assert_true(sf_selector_is_done(selector));
    return selector;
}

static void assert_found(sf_selector *selector, size_t searches, double step)
{
    assert_true(sf_selector_is_done(selector));
    for (size_t kind = 0; kind < KINDS; kind++) {
        double *sorted = sf_copy(values[kind], COUNT, sizeof *sorted);
        qsort(sorted, COUNT, sizeof *sorted, compare_values);
        for (size_t i = 0; i < searches; i++) {
            const sf_bracket bracket = sf_selector_bracket(selector, kind, i);
            assert_close(bracket.low, sorted[(size_t)floor((double)i * step)], 0);
            assert_close(bracket.high, sorted[(size_t)ceil((double)i * step)], 0);
        }
        free(sorted);
    }
    sf_selector_destroy(selector);
}

static void assert_neighbours(size_t searches, double step)
{
    assert_found(run_within(16, plan_of(searches, in_steps, &step)), searches, step);
    assert_found(run_unbroken(2, plan_of(searches, in_steps, &step)), searches, step);
}

static void every_place_is_found_within_sixteen_passes(void **state)
{
    (void)state;
    assert_neighbours(2 * COUNT - 1, 0.5);
}

static void every_kernel_set_finds_a_few_places(void **state)
{
    (void)state;
    const char *const sets[] = {"portable", "avx2", "avx512"};
    for (size_t s = 0; s < SF_COUNT(sets); s++)
        if (sf_kernels_select(sets[s], &kernels, &(sf_error){0}) == SF_OK)
            assert_neighbours(9, 333.25);
}

/* The first column fills one bucket, and the second also has values that share its fine bins. */
static void fine_bins_narrow_a_bucket_unless_they_are_shared(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT; i++) {
        values[0][i] = 1 + ((double)i + 0.5) / 16 / COUNT;
        values[1][i] = i < COUNT - 10 ? values[0][i] : 0x1p64;
    }
    const double step = 1000;
    sf_selector *selector = run_unbroken(1, plan_of(2, in_steps, &step));
    const sf_bracket narrow = sf_selector_bracket(selector, 0, 1),
                     wide = sf_selector_bracket(selector, 1, 1);
    assert_close(narrow.low, 1 + 2.0 / 128, 0);
    assert_close(narrow.high, nextafter(1 + 3.0 / 128, 0), 0);
    assert_close(wide.high, values[1][COUNT - 11], 0);
    sf_selector_destroy(selector);
    assert_neighbours(2, step);
    assert_neighbours(4, 374.5); /* one place lies between two fine bins, and others inside them */
}

static void candidates_that_outgrow_their_room_cost_only_passes(void **state)
{
    (void)state;
    enum { REPEATS = 2200 };
    for (size_t i = 0; i < COUNT; i++) values[0][i] = 1 + (double)i * 0x1p-52;
    values[0][0] = 1.0001;
    const double step = 77.0 * REPEATS;
    sf_selector_plan plan = plan_of(2, in_steps, &step);
    plan.columns = 1, plan.most_values = (int64_t)REPEATS * COUNT;
    sf_selector *selector = sf_selector_create(plan);
    size_t passes = 0;
    for (; !sf_selector_is_done(selector); passes++) {
        for (size_t i = 0; i < REPEATS; i++)
            sf_selector_fold(selector, 0, 0, values[0], NULL, COUNT);
        sf_selector_merge(selector, &alone);
        assert_int_equal(sf_selector_narrow(selector, &alone, &(sf_error){0}), SF_OK);
    }
    assert_int_equal(passes, 3);
    assert_close(sf_selector_value(selector, 0, 1), values[0][78], 0);
    sf_selector_destroy(selector);
}

/* The splitters are a tie and a few guesses, and every slot is kept or none. */
static sf_selector *create_guided(sf_selector_plan plan, bool keeps)
{
    sf_classes classes[KINDS];
    const double splitters[] = {-0.25, 0, 0x1p-1074, 1 + 0x1p-44, 1.25, 14.62};
    for (size_t c = 0; c < KINDS; c++) {
        classes[c] = (sf_classes){-500, 0x1p-8, SF_GUIDED_BINS, SF_FEW_SPLITTERS,
                                  .marked = keeps ? (1U << SF_FEW_SPLITTERS) - 1 : 0};
        for (size_t i = 0; i < SF_MOST_SPLITTERS; i++)
            classes[c].splitters[i] = i < SF_COUNT(splitters) ? splitters[i] : INFINITY;
    }
    sf_selector *selector = sf_selector_create(plan);
    sf_selector_guide(selector, classes);
    return selector;
}

/* Many of the places lie between two buckets. */
static void any_guide_finds_every_place(void **state)
{
    (void)state;
    const double step = 1.5;
    const sf_selector_plan plan = plan_of(COUNT * 2 / 3, in_steps, &step);
    for (int keeps = 0; keeps < 2; keeps++) {
        sf_selector *selector = create_guided(plan, keeps);
        for (size_t pass = 0; pass < 17 && !sf_selector_is_done(selector); pass++) {
            for (size_t i = 0; i < (size_t)3 * KINDS; i++)
                sf_selector_fold(selector, i % 2, i / 3, values[i / 3] + i % 3 * COUNT / 3, NULL,
                                 COUNT / 3);
            sf_selector_merge(selector, &alone);
            assert_int_equal(sf_selector_narrow(selector, &alone, &(sf_error){0}), SF_OK);
        }
        const sf_census expected = {COUNT, COUNT / 6.0, COUNT / 6.0, -DBL_MAX, DBL_MAX};
        assert_memory_equal(sf_selector_census(selector, 5), &expected, sizeof expected);
        assert_found(selector, plan.searches, step);
    }
}

static void unsound_classes_in_a_checkpoint_are_refused(void **state)
{
    (void)state;
    const sf_selector_plan plan = plan_of(1, in_steps, &(double){0});
    const struct {
        size_t word;
        double value;
    } edits[] = {{0, 0.5}, {0, 0x1p60}, {1, 3}, {1, 0x1p1020}, {2, NAN}, {3, -1}, {32, 1e9}};
    for (size_t i = 0; i < SF_COUNT(edits); i++) {
        sf_selector *guided = create_guided(plan, true), *resumed = sf_selector_create(plan);
        sf_record *saved = sf_record_create();
        sf_selector_save(guided, saved);
        sf_record_find(saved, "classes")->doubles[edits[i].word] = edits[i].value;
        assert_int_equal(sf_selector_restore(resumed, saved, &(sf_error){0}), SF_INVALID);
        sf_record_destroy(saved);
        sf_selector_destroy(guided);
        sf_selector_destroy(resumed);
    }
}

static void the_census_tells_infinities_from_the_largest_numbers(void **state)
{
    (void)state;
    sf_selector *selector = run_within(16, plan_of(1, in_steps, &(double){0}));
    const sf_census expected = {COUNT, COUNT / 6.0, COUNT / 6.0, -DBL_MAX, DBL_MAX};
    assert_memory_equal(sf_selector_census(selector, 5), &expected, sizeof expected);
    assert_close(sf_selector_census(selector, 2)->least_finite, NAN, 0);
    sf_selector_destroy(selector);
}

/* Sums of 0.1 round, but their exact shares are those of the counts. */
static void equal_weights_give_the_shares_of_the_counts(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT; i++) weights[i] = 0.1;
    const sf_selector_plan plan = plan_of(SHARES + 1, even_shares, NULL);
    sf_selector *selectors[] = {run_within(17, plan), run_unbroken(3, plan)};
    for (size_t trial = 0; trial < (size_t)2 * KINDS; trial++) {
        const size_t kind = trial / 2;
        const sf_selector *selector = selectors[trial % 2];
        qsort(values[kind], COUNT, sizeof(double), compare_values);
        for (size_t i = 0; i <= SHARES; i++)
            assert_close(sf_selector_value(selector, kind, i),
                         values[kind][i ? i * COUNT / SHARES - 1 : 0], 0);
    }
    for (size_t i = 0; i < 2; i++) sf_selector_destroy(selectors[i]);
}

static void the_faintest_weight_counts_at_either_end(void **state)
{
    (void)state;
    qsort(values[0], COUNT, sizeof(double), compare_values);
    for (size_t i = 0; i < COUNT; i++)
        weights[i] = i == 1000 ? 1e30 : i == 0 || i == COUNT - 1 ? 0 : 1e-30;
    sf_selector *selector = run_within(17, plan_of(SHARES + 1, even_shares, NULL));
    for (size_t i = 0; i <= SHARES; i++)
        assert_close(sf_selector_value(selector, 0, i),
                     values[0][i == 0        ? 1
                               : i == SHARES ? COUNT - 2
                                             : 1000],
                     0);
    sf_selector_destroy(selector);
}

static void values_that_change_between_passes_are_noticed(void **state)
{
    (void)state;
    sf_error error = {0};
    const sf_selector_plan plan = plan_of(COUNT, in_steps, &(double){1});
    sf_selector *selector = run_pass(sf_selector_create(plan), plan, &error);
    values[3][0] = 7;
    selector = run_pass(selector, plan, &error);
    assert_contains(error.message, "changed");
    sf_selector_destroy(selector);
}

/* So many threads that they share their buckets. */
static void threads_that_share_buckets_lose_no_value(void **state)
{
    (void)state;
    enum { THREADS = 8, COLUMNS = 64, REPEATS = 200 };
    sf_selector_plan plan = plan_of(1, in_steps, &(double){0});
    plan.columns = COLUMNS, plan.threads = THREADS,
    plan.most_values = INT64_C(1) * THREADS * REPEATS * COUNT;
    sf_selector *selector = sf_selector_create(plan);
#pragma omp parallel for num_threads(THREADS)
    for (size_t thread = 0; thread < THREADS; thread++)
        for (size_t i = 0; i < REPEATS; i++)
            sf_selector_fold(selector, thread, 0, values[1], NULL, COUNT);
    sf_selector_merge(selector, &alone);
    assert_int_equal(sf_selector_narrow(selector, &alone, &(sf_error){0}), SF_OK);
    assert_close(sf_selector_census(selector, 0)->total, (double)plan.most_values, 0);
    sf_selector_destroy(selector);
}

static void memory_grows_slowly_with_threads_and_not_with_rows(void **state)
{
    (void)state;
    sf_selector_plan plan = {
        .columns = 1000, .searches = 1000, .most_values = INT64_C(1) << 40, .threads = 16};
    assert_true(sf_selector_bytes(plan, 0) < 300e6);
    plan.threads = 64;
    assert_true(sf_selector_bytes(plan, 0) < 300e6 + 64 * 6e6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_place_is_found_within_sixteen_passes, fill),
        cmocka_unit_test_setup(every_kernel_set_finds_a_few_places, fill),
        cmocka_unit_test_setup(fine_bins_narrow_a_bucket_unless_they_are_shared, fill),
        cmocka_unit_test_setup(candidates_that_outgrow_their_room_cost_only_passes, fill),
        cmocka_unit_test_setup(any_guide_finds_every_place, fill),
        cmocka_unit_test_setup(unsound_classes_in_a_checkpoint_are_refused, fill),
        cmocka_unit_test_setup(the_census_tells_infinities_from_the_largest_numbers, fill),
        cmocka_unit_test_setup(equal_weights_give_the_shares_of_the_counts, fill),
        cmocka_unit_test_setup(the_faintest_weight_counts_at_either_end, fill),
        cmocka_unit_test_setup(values_that_change_between_passes_are_noticed, fill),
        cmocka_unit_test_setup(threads_that_share_buckets_lose_no_value, fill),
        cmocka_unit_test(memory_grows_slowly_with_threads_and_not_with_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
