#include <stdlib.h>

#include "core/memory.h"
#include "rows/expression/compiler.h"
#include "support/check.h"
#include "support/formulas.h"
#include "support/kernel_sets.h"

/* A group of cases ends with a null expression. */
typedef struct {
    const char *expression, *outcome;
} example;

static example missing_values[] = {{"x + 1", "0 1 3.5 NA"},
                                   {"x ^ 0", "1 1 1 NA"},
                                   {"max(x, 1, -5)", "1 1 2.5 NA"},
                                   {"x != 0", "1 0 1 NA"},
                                   {"not flag", "0 1 NA 0"},
                                   {"flag and x < 0", "1 0 0 NA"},
                                   {"flag and x > 0", "0 0 NA NA"},
                                   {"flag or x > 0", "1 0 1 1"},
                                   {"flag or x < 0", "1 0 NA 1"},
                                   {"1 in (month, x)", "1 0 0 NA"},
                                   {"x not in (0, 1, 2, 3, 4, 5, -1)", "0 0 1 NA"},
                                   {"if(flag, x, 7)", "-1 7 7 NA"},
                                   {"missing(x)", "0 0 0 1"},
                                   {"fill(x, month)", "-1 0 2.5 12"},
                                   {0}};

static example undefined_values[] = {{"log(x)", "NA? -inf 0.9162907318741551 NA"},
                                     {"1 / x", "-1 inf 0.4 NA"},
                                     {"x / x + 1", "2 NA? 2 NA"},
                                     {"inf - day > 0", "1 1 1 NA?"},
                                     {"month % x", "-0 NA? 1 NA"},
                                     {"sqrt(-1)", "NA? NA? NA? NA?"},
                                     {"if(x >= 0, sqrt(x), x) > 0", "0 0 1 NA"},
                                     {"if(flag, x, sqrt(x - 9))", "-1 NA? NA? NA"},
                                     {"fill(x / x, 0)", "1 0 1 0"},
                                     {0}};

static example numbers[] = {{"round(x)", "-1 0 2 NA"},
                            {"round(x / 3, 2)", "-0.33 0 0.83 NA"},
                            {"round(month * 25, -1)", "20 100 280 300"},
                            {"round(1e308, 2)", "1e+308 1e+308 1e+308 1e+308"},
                            {"x % -2", "-1 -0 -1.5 NA"},
                            {"clip(x, 0, 2)", "0 0 2 NA"},
                            {"floor(x) + ceil(x) + abs(x)", "-1 0 7.5 NA"},
                            {"radians(180) == atan2(0, -1)", "1 1 1 1"},
                            {"bin(month, 2, 4, 12)", "NA 4 4 NA"},
                            {"bin(x, -inf, 0, inf)", "-inf 0 0 NA"},
                            {0}};

static example narrow_numbers[] = {{"dose == 0.1", "1 0 0 1"},
                                   {"0.7 <= abs(-dose)", "0 0 1 0"},
                                   {"dose in (0.2, 0.7, 1, 2, 3, 4, 5)", "0 1 1 0"},
                                   {"bin(dose, 0.1, 0.2, 0.7, 1)", "0.1 0.2 0.7 0.1"},
                                   {0}};

static example large_integers[] = {
    {"id", "9007199254740992 9007199254740993 18446744073709551615 -1152921504606846979"},
    {"id == 9007199254740993", "0 1 0 0"},
    {"id > 2^53", "0 1 1 0"},
    {"id < id + 1", "1 1 1 1"},
    {"id in (1, 2, 3, 4, 2^53 + 1, 2^64 - 2, -1152921504606846979)", "0 1 0 1"},
    {"id % 10", "2 3 5 1"},
    {"(id * 1000 + 7) % 10000", "2007 3007 5007 1007"},
    {"ns - 2024-01-01", "-1 0 7 NA"},
    {"abs(id) - max(id, -id)", "0 0 0 0"},
    {"if(flag, 0, fill(id, 0)) % 10", "0 3 5 0"},
    {"bin(id, 0, 2^53 + 1, 2^64)", "0 9007199254740993 9007199254740993 NA"},
    {"id / 2^53", "1 1~ 2048~ -128~"},
    {"if(flag, 0, id / id)", "0 1~ 1~ 0"},
    {"id * id > 0", "1~ 1~ 1~ 1~"},
    {0}};

static example texts[] = {{"town == 'La Paz'", "0 1 NA 0"},
                          {"town == 'Zu\xcc\x88rich'", "0 0 NA 1"},
                          {"town != `home town`", "0 1 NA NA"},
                          {"town in ('a', 'b', 'c', 'd', 'e', 'f', 'Bern')", "1 0 NA 0"},
                          {"missing(town)", "0 0 1 0"},
                          {"fill(town, 'none')", "Bern La Paz none Zürich"},
                          {"if(x < 0, 'low', `home town`)", "low Bern La Paz NA"},
                          {"'all'", "all all all all"},
                          {0}};

static example times[] = {
    {"year(day) * 10000 + month(day) * 100 + day(day)", "19691231 20240229 20241231 NA?"},
    {"hour(day)", "23 0 23 NA?"},
    {"weekday(day)", "2 3 1 NA?"},
    {"dayofyear(day)", "365 60 366 NA?"},
    {"day == 2024-02-29T01:00+01:00", "0 1 0 0"},
    {"day == 2024-12-31 23:59:59.5", "0 0 1 0"},
    {"year(ns)", "2023 2024 2024 NA"},
    {"ns >= 2024-01-01T00:00:00.000000007", "0 0 1 NA"},
    {"year(model) * 10000 + month(model) * 100 + day(model)",
     "18500101 18500230 20000101 18491230"},
    {"hour(model)", "0 12 1 0"},
    {"weekday(model)", "6 2 1 5"},
    {"dayofyear(model + 1)", "2 61 2 1"},
    {"1850-02-30 <= model < 2000-01-01", "0 1 0 0"},
    {"year(real) * 10000 + month(real) * 100 + day(real)", "18500101 18500102 15821004 15821015"},
    {"real == 1850-01-02", "0 1 0 0"},
    {0}};

static void check_examples(void **state)
{
    for (const example *next = *state; next->expression; next++) {
        const char *outcome = outcome_of(next->expression);
        if (strcmp(outcome, next->outcome) != 0)
            fail_msg("%s gives %s, not %s", next->expression, outcome, next->outcome);
    }
}

static const sf_formula *define(sf_formulas *formulas, const char *name, const char *expression)
{
    sf_error error = {0};
    if (sf_formulas_define(formulas, name, expression, &error)) fail_msg("%s", error.message);
    return sf_formulas_at(formulas, sf_formulas_count(formulas) - 1);
}

static void formulas_know_their_types_and_sources(void **state)
{
    (void)state;
    sf_formulas *formulas = sample_formulas();
    assert_int_equal(define(formulas, "late", "month > 6")->type.kind, SF_BOOLEAN);
    assert_true(define(formulas, "next", "id + 1")->type.is_integer);
    assert_false(define(formulas, "half", "late / 2")->type.is_integer);
    const sf_formula *last = define(formulas, "place", "if(half > x, town, 'none')");
    assert_int_equal(last->type.kind, SF_TEXT);
    assert_int_equal(last->columns.count, 3);
    assert_memory_equal(last->columns.items, ((size_t[]){0, 1, 4}), 3 * sizeof(size_t));
    assert_int_equal(last->definitions.count, 2);
    assert_memory_equal(last->definitions.items, ((size_t[]){0, 2}), 2 * sizeof(size_t));

    assert_int_equal(sf_formulas_define(formulas, "x", "1", &(sf_error){0}), SF_INVALID);
    assert_int_equal(sf_formulas_define(formulas, "late", "1", &(sf_error){0}), SF_INVALID);
    assert_int_equal(sf_formulas_define(formulas, "own", "own", &(sf_error){0}), SF_INVALID);
    assert_int_equal(sf_formulas_filter(formulas, "half", &(sf_error){0}), SF_INVALID);
    assert_int_equal(sf_formulas_filter(formulas, "late", &(sf_error){0}), SF_OK);
    assert_int_equal(sf_formulas_count(formulas), 5);
    sf_formulas_destroy(formulas);
}

static void constants_are_folded_and_parts_shared(void **state)
{
    (void)state;
    sf_formulas *formulas = sample_formulas();
    define(formulas, "a", "exp(x * x) + 6");
    define(formulas, "b", "exp(x ^ 2) + sqrt(9) * 2");
    assert_int_equal(formulas->results[0], formulas->results[1]);
    sf_formulas_destroy(formulas);
}

enum { ROWS = 1003, PADDED = 1008 };

/* Of the second formula, in the rows that the third chooses. The first, and its column, are idle.
 */
static sf_flag_counts run_in_tiles(const sf_formulas *formulas, const sf_kernels *kernels,
                                   const double *x, size_t tile_rows, double *values)
{
    sf_evaluator *evaluator =
        sf_evaluator_create(formulas, (bool[]){false, true, true}, tile_rows, kernels);
    sf_flag_counts counts = {0};
    double chosen[PADDED];
    for (size_t first = 0; first < ROWS; first += tile_rows) {
        const size_t rows = sf_min(tile_rows, ROWS - first);
        sf_evaluator_run(evaluator, (sf_vector[]){{.values = x + first}, {0}}, first, rows,
                         (double *[]){NULL, values + first, chosen});
        const sf_vector result = sf_evaluator_result(evaluator, 1);
        sf_flag_counts_add(&counts, &result, chosen, rows);
    }
    sf_evaluator_destroy(evaluator);
    return counts;
}

static void tiles_and_kernels_change_no_bit(void **state)
{
    (void)state;
    sf_formulas *formulas = sample_formulas();
    define(formulas, "idle", "month + 1");
    define(formulas, "y", "fill(x, 1) * (random(1) - random(2)) + sqrt(fill(x, 1)) * sin(3e7)");
    define(formulas, "chosen", "x > -2");
    double *x = random_values(1, PADDED, 10), expected[PADDED], values[PADDED], sum = 0;
    run_in_tiles(formulas, &sets[0], x, PADDED, expected);
    int64_t undefined = 0;
    for (size_t r = 0; r < ROWS; r++) {
        undefined += x[r] > -2 && x[r] < 0;
        sum += isnan(x[r]) ? pow(expected[r] - sin(3e7), 2) - 1.0 / 6 : 0;
    }
    assert_close(sum, 0, 6); /* the two draws are uniform and independent */
    assert_true(isnan(expected[ROWS]));
    for (size_t s = 0; s < set_count; s++) {
        for (size_t tile_rows = 8; tile_rows < ROWS; tile_rows += 296) {
            const sf_flag_counts counts = run_in_tiles(formulas, &sets[s], x, tile_rows, values);
            assert_memory_equal(values, expected, sizeof values);
            assert_int_equal(counts.undefined, undefined);
        }
    }
    free(x);
    sf_formulas_destroy(formulas);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"missing_values_spread_as_null", check_examples, .initial_state = missing_values},
        {"what_has_no_value_is_flagged", check_examples, .initial_state = undefined_values},
        {"numbers_are_as_in_numpy", check_examples, .initial_state = numbers},
        {"float32_equals_what_is_typed", check_examples, .initial_state = narrow_numbers},
        {"integers_are_exact_or_flagged", check_examples, .initial_state = large_integers},
        {"texts_are_compared_and_chosen", check_examples, .initial_state = texts},
        {"times_keep_their_calendars", check_examples, .initial_state = times},
        cmocka_unit_test(formulas_know_their_types_and_sources),
        cmocka_unit_test(constants_are_folded_and_parts_shared),
        cmocka_unit_test(tiles_and_kernels_change_no_bit),
    };
    return cmocka_run_group_tests(tests, find_sets, NULL);
}
