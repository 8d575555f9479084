#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/log.h"
#include "core/memory.h"
#include "rows/expression/loose_comparison.h"
#include "rows/expression/syntax.h"
#include "support/check.h"
#include "support/formulas.h"

static void precedence_is_pythons(void **state)
{
    (void)state;
    static const char *const truths[] = {"1 + 2 * 3 == 7",    "-2^2 == -4",
                                         "2^3^2 == 512",      "2 ** -1 == .5",
                                         "7 - 2 - 1 == 4",    "8 / 4 / 2 == 1",
                                         "2 * 7 % 4 == 2",    "-7 % 4 == 1",
                                         "not 1 > 2",         "3 > 2 > 1",
                                         "not 1 < 3 < 2",     "TRUE Or true AND False",
                                         "1 + 1 not in (3,)", "not (not true or false)",
                                         "SQRT(4) ≥ 2 <> 3",  "true + true == 2"};
    for (size_t i = 0; i < SF_COUNT(truths); i++)
        if (strcmp(outcome_of(truths[i]), "1 1 1 1") != 0) fail_msg("%s", truths[i]);
}

static void spelling_drops_only_what_makes_no_difference(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"((a+b))+ c*(d)", "a + b + c * d"},
        {"a+(b+c)", "a + (b + c)"},
        {"(-a)**(b^c)", "(-a) ^ b ^ c"},
        {"(a^b)^-c", "(a ^ b) ^ -c"},
        {"(a<b)<>c", "(a < b) != c"},
        {"NOT(`a` Not In('it''s',\"\"\"\",))", "not a not in (\"it's\", \"\"\"\")"},
        {"LOG(`a b`,`in`,Sepal.Length)", "log(`a b`, `in`, Sepal.Length)"},
        {"1e3+.50+09007199254740993", "1000 + 0.5 + 9007199254740993"},
        {"2024-1-5 00:00<2024-01-05 08:30z", "2024-01-05 < 2024-01-05T08:30Z"}};
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        sf_syntax syntax;
        assert_int_equal(sf_syntax_parse(cases[i][0], &syntax, &(sf_error){0}), SF_OK);
        char *spelling = sf_syntax_spell(&syntax);
        assert_string_equal(spelling, cases[i][1]);
        free(spelling);
        sf_syntax_clear(&syntax);
    }
}

static void names_are_listed_without_a_table(void **state)
{
    (void)state;
    sf_syntax syntax;
    sf_strings names = {0};
    assert_int_equal(sf_syntax_parse("year(day) > `a b` + day", &syntax, &(sf_error){0}), SF_OK);
    sf_syntax_list_names(&syntax, &names);
    assert_int_equal(names.count, 2);
    assert_string_equal(names.items[1], "a b");
    sf_strings_clear(&names);
    sf_syntax_clear(&syntax);
}

static void mistakes_are_explained_and_pointed_at(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"x = 1", "write ==", "= 1"},
        {"flag && flag", "'and'", "&& flag"},
        {"flag | flag", "'or'", "| flag"},
        {"x is null", "missing(x)", "is null"},
        {"1 + moth", "the nearest is 'month'", "moth"},
        {"town == Quito", "\"quotes\"", "Quito"},
        {"sqrtt(x)", "the nearest is 'sqrt'", "sqrtt(x)"},
        {"1 + atan2(x)", "write atan2(y, x)", "atan2(x)"},
        {"2 * (x + 1", "never closed", "(x + 1"},
        {"x + 1)", "closes nothing", ")"},
        {"town == 'Bern", "never closed", "'Bern"},
        {"x +", "ends where", ""},
        {"", "ends where", ""},
        {"x + * 2", "a value is needed", "* 2"},
        {"home town", "`backticks`", "town"},
        {"2x", "not a number", "2x"},
        {"x in ()", "needs a list", "in ()"},
        {"x in (1) == true", "chained", "== true"},
        {"day > 2023-02-29", "no such day", "2023-02-29"},
        {"day > 2023-02-01T25:00", "write a date as", "2023-02-01T25:00"},
        {"town > 'B'", "only by == and !=", "> 'B'"},
        {"town == 1", "the first value is text", "1"},
        {"town == ''", "missing(x)", "''"},
        {"if(flag, 1, town)", "the first value is numeric", "town)"},
        {"1 + town", "a number is needed", "town"},
        {"flag and x + 1", "a condition is needed", "x + 1"},
        {"bin(x, 2, 1)", "above the one before", "1)"},
        {"bin(x, 0, x)", "the same for every row", "x)"},
        {"clip(x, 2, 1)", "lower limit", "2, 1)"},
        {"random(x)", "the seed", "x)"},
        {"round(x, 0.5)", "the decimals", "0.5)"},
        {"model < real", "different units", "real"},
        {"ns - real", "different units", "real"},
        {"year(months)", "give no dates", "months)"},
        {"months > 2020-01-01", "give no dates", "months > 2020-01-01"},
        {"year((model + model) / 2)", "lost its units", "model + model) / 2)"}};
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        const char *outcome = outcome_of(cases[i][0]);
        assert_contains(outcome, cases[i][1]);
        assert_string_equal(strrchr(outcome, '@') + 1, cases[i][2]);
    }
}

static const char *outcome_of_repeats(const char *before, size_t count, const char *after)
{
    sf_buffer text = {0};
    for (size_t i = 0; i < count; i++) sf_buffer_put_words(&text, before);
    sf_buffer_put_words(&text, "1");
    for (size_t i = 0; i < count; i++) sf_buffer_put_words(&text, after);
    sf_buffer_put_text(&text, "");
    const char *outcome = outcome_of(text.data);
    free(text.data);
    return outcome;
}

static void length_and_nesting_are_limited(void **state)
{
    (void)state;
    assert_string_equal(outcome_of_repeats("abs(", SF_DEEPEST_NESTING, ")"), "1 1 1 1");
    assert_contains(outcome_of_repeats("(", SF_DEEPEST_NESTING + 1, ")"), "more than 64 deep");
    assert_contains(outcome_of_repeats("-", 5000, ""), "more than 64 deep");
    assert_contains(outcome_of_repeats("1^", 5000, ""), "more than 64 deep");
    assert_string_equal(outcome_of_repeats("x+", 8191, ""), "-8190 1 20478.5 NA");
    assert_contains(outcome_of_repeats("x+", 8192, ""), "longer than 16384 bytes");
}

static void the_caret_stands_under_the_printed_character(void **state)
{
    (void)state;
    sf_error error = {0};
    sf_syntax syntax;
    sf_syntax_parse("`é\033`\n= 1", &syntax, &error);
    sf_syntax_clear(&syntax);
    sf_error_locate(&error, "job.ini:3");

    char printed[256] = "";
    FILE *log = sf_allocated(tmpfile());
    const int saved = dup(STDERR_FILENO);
    dup2(fileno(log), STDERR_FILENO);
    sf_log_error(&error);
    dup2(saved, STDERR_FILENO);
    close(saved);
    assert_true(pread(fileno(log), printed, sizeof printed - 1, 0) > 0);
    fclose(log);
    assert_string_equal(printed, "shardfit: job.ini:3: write == to compare two values\n"
                                 "    `é\\x1b` = 1\n"
                                 "            ^\n");
}

static void loose_comparisons_keep_their_meaning(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"month >= 11", "0 0 1 1"},          {"'month' = 4", "0 1 0 0"},
        {"month <> \"4\"", "1 0 1 1"},       {"town != La Paz", "1 0 NA 1"},
        {"home town=Bern", "1 1 0 NA"},      {"\"town\" == \"La Paz\"", "0 1 NA 0"},
        {"town = 12", "0 0 NA 0"},           {"flag==true", "1 0 NA 1"},
        {"day > 2024/03/01", "0 0 1 1"},     {"day ≤ '29 Feb 2024'", "1 1 0 0"},
        {"1 < month < 5", "0 1 0 0"},        {"town == `home town`", "1 0 NA NA"},
        {"town == town", "1 1 NA 1"},        {"town == 'Bern' or flag", "1 0 NA 1"},
        {"month > 1 and x < 1", "0 1 0 NA"}, {"id = 9007199254740993", "0 1 0 0"}};
    sf_formulas *formulas = sample_formulas();
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        char *expression = sf_loose_comparison_read(formulas, cases[i][0], false);
        if (!expression) expression = sf_text_copy(cases[i][0]);
        assert_string_equal(outcome_of(expression), cases[i][1]);
        free(expression);
    }
    sf_formulas_destroy(formulas);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(precedence_is_pythons),
        cmocka_unit_test(spelling_drops_only_what_makes_no_difference),
        cmocka_unit_test(names_are_listed_without_a_table),
        cmocka_unit_test(mistakes_are_explained_and_pointed_at),
        cmocka_unit_test(length_and_nesting_are_limited),
        cmocka_unit_test(the_caret_stands_under_the_printed_character),
        cmocka_unit_test(loose_comparisons_keep_their_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
