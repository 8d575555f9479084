#include <math.h>

#include "core/memory.h"
#include "ingest/types/cells.h"
#include "ingest/types/numbers.h"
#include "support/check.h"

static void numbers_are_read_in_both_notations(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        char mark;
        double value;
    } cases[] = {
        {"0.1", '.', 0.1},
        {"0,1", ',', 0.1},
        {"-.5", '.', -0.5},
        {"+5.", '.', 5},
        {"1,234", '.', 1234},
        {"1,234", ',', 1.234},
        {"1.234.567,5", ',', 1234567.5},
        {"1\u00a0234,5", ',', 1234.5},
        {"1'234.5", '.', 1234.5},
        {"\u22127", '.', -7},
        {"1,5E-3", ',', 0.0015},
        {"-Infinity", '.', -INFINITY},
        {"2.2250738585072011e-308", '.', 2.2250738585072011e-308},
    };
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        sf_number number;
        assert_true(sf_number_read(cases[i].text, cases[i].mark, &number));
        assert_close(sf_number_value(&number), cases[i].value, 0);
    }
}

static void near_numbers_are_not_numbers(void **state)
{
    (void)state;
    static const char *const texts[] = {"",          "-",      ".",     "1,5",  "0,123", "1234,567",
                                        "1,234 567", "1,2345", "1.2.3", "0x10", "1e",    "e5",
                                        "1e999",     "1e5x",   "info",  "--1"};
    sf_number number;
    for (size_t i = 0; i < SF_COUNT(texts); i++)
        assert_false(sf_number_read(texts[i], '.', &number));
}

static void whole_numbers_are_exact_to_the_limit_of_int64(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t value;
    } cases[] = {{"9223372036854775807", INT64_MAX},
                 {"-9223372036854775807", -INT64_MAX},
                 {"9007199254740993.00", 9007199254740993},
                 {"1e+05", 100000},
                 {"0", 0}};
    sf_number number;
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        assert_true(sf_number_read(cases[i].text, '.', &number));
        assert_true(number.whole && !number.identifier && number.integer == cases[i].value);
    }
    static const char *const identifiers[] = {"00123", "9223372036854775808",
                                              "-9223372036854775808"};
    for (size_t i = 0; i < SF_COUNT(identifiers); i++)
        assert_true(sf_number_read(identifiers[i], '.', &number) && number.identifier);
}

static void dates_are_seconds_since_1970(void **state)
{
    (void)state;
    enum { APRIL_3 = 1585872000, HOUR = 3600 };
    static const struct {
        const char *text;
        sf_date_order order;
        double seconds;
    } cases[] = {
        {"2020-04-03", SF_MONTH_FIRST, APRIL_3},
        {"2020/4/3", SF_DAY_FIRST, APRIL_3},
        {"3.4.2020", SF_DAY_FIRST, APRIL_3},
        {"4/3/20", SF_MONTH_FIRST, APRIL_3},
        {"20-04-03", SF_YEAR_FIRST, APRIL_3},
        {"03-APR-2020", SF_ORDER_UNKNOWN, APRIL_3},
        {"April 3, 2020 12:00 am", SF_ORDER_UNKNOWN, APRIL_3},
        {"4/3/2020 1:00:07 PM", SF_MONTH_FIRST, APRIL_3 + 13 * HOUR + 7},
        {"2020-04-03T00:00:01.25Z", SF_ORDER_UNKNOWN, APRIL_3 + 1.25},
        {"2020-04-03 05:30:00+05:30", SF_ORDER_UNKNOWN, APRIL_3},
        {"1969-12-31 23:59:59", SF_ORDER_UNKNOWN, -1},
    };
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        double seconds;
        assert_true(sf_date_read(cases[i].text, cases[i].order, true, &seconds));
        assert_close(seconds, cases[i].seconds, 0);
    }
}

static void impossible_and_partial_dates_are_not_dates(void **state)
{
    (void)state;
    static const char *const texts[] = {"2021-02-29",
                                        "2020-13-01",
                                        "2020-04",
                                        "Jan 2020",
                                        "3/4/20",
                                        "2020-04-03 25:00",
                                        "2020-04-03 13:00 PM",
                                        "2020-04-03 10:00 EST",
                                        "2020-04-03x"};
    double seconds;
    for (size_t i = 0; i < SF_COUNT(texts); i++)
        assert_false(sf_date_read(texts[i], SF_DAY_FIRST, false, &seconds));
}

static void cells_show_what_they_could_be(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        sf_cell_trait trait;
    } cases[] = {
        {"nUlL", SF_CELL_MISSING},
        {"?", SF_CELL_MISSING},
        {"False", SF_CELL_BOOLEAN},
        {"1.5", SF_CELL_NEEDS_POINT},
        {"0,125", SF_CELL_NEEDS_COMMA},
        {"1.125", SF_CELL_DOUBTFUL_POINT},
        {"9007199254740993", SF_CELL_LARGE},
        {"$5", SF_CELL_DRESSED_NUMBER},
        {"12 kg", SF_CELL_DRESSED_NUMBER},
        {"30%", SF_CELL_DRESSED_NUMBER},
        {"11th", SF_CELL_WORD},
        {"18-24", SF_CELL_WORD},
        {"13/4/2020", SF_CELL_NEEDS_DAY_FIRST},
        {"3/4/2020", SF_CELL_DOUBTFUL_ORDER},
        {"3/4/20", SF_CELL_UNREAD_DATE},
    };
    for (size_t i = 0; i < SF_COUNT(cases); i++)
        if (!(sf_cell_examine(cases[i].text, &(sf_notation){0}).traits >> cases[i].trait & 1))
            fail_msg("'%s' lacks its trait", cases[i].text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_in_both_notations),
        cmocka_unit_test(near_numbers_are_not_numbers),
        cmocka_unit_test(whole_numbers_are_exact_to_the_limit_of_int64),
        cmocka_unit_test(dates_are_seconds_since_1970),
        cmocka_unit_test(impossible_and_partial_dates_are_not_dates),
        cmocka_unit_test(cells_show_what_they_could_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
