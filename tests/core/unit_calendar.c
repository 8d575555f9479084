#include "core/calendar.h"

#include "support/check.h"

static int64_t month_length(sf_calendar calendar, sf_date date)
{
    static const int64_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (calendar == SF_360_DAY) return 30;
    const bool julian =
        calendar == SF_JULIAN || (calendar == SF_STANDARD_CALENDAR && date.year < 1582);
    const bool leap = date.year % 4 == 0 && (julian || date.year % 100 || date.year % 400 == 0);
    return lengths[date.month - 1] +
           (date.month == 2 && calendar != SF_NOLEAP && (leap || calendar == SF_ALL_LEAP));
}

static sf_date next_date(sf_calendar calendar, sf_date date)
{
    if (calendar == SF_STANDARD_CALENDAR && date.year == 1582 && date.month == 10 && date.day == 4)
        return (sf_date){1582, 10, 15};
    if (date.day < month_length(calendar, date))
        return (sf_date){date.year, date.month, date.day + 1};
    return (sf_date){date.year + date.month / 12, date.month % 12 + 1, 1};
}

static void each_day_follows_the_one_before(void **state)
{
    (void)state;
    for (sf_calendar calendar = 0; calendar < SF_UNKNOWN_CALENDAR; calendar++) {
        sf_date date = {-401, 1, 1};
        for (int64_t day = sf_day_of(calendar, date); date.year < 2401; day++) {
            const sf_date found = sf_date_of(calendar, day);
            assert_memory_equal(&found, &date, sizeof date);
            assert_int_equal(sf_day_of(calendar, date), day);
            date = next_date(calendar, date);
        }
    }
}

static void days_count_from_1970(void **state)
{
    (void)state;
    for (sf_calendar calendar = 0; calendar < SF_UNKNOWN_CALENDAR; calendar++)
        assert_int_equal(sf_day_of(calendar, (sf_date){1970, 1, 1}),
                         calendar == SF_JULIAN ? 13 : 0);
}

static void calendars_have_their_own_days(void **state)
{
    (void)state;
    assert_true(sf_calendar_has(sf_calendar_named("360_day"), (sf_date){2001, 2, 30}));
    assert_true(sf_calendar_has(sf_calendar_named("Gregorian"), (sf_date){1500, 2, 29}));
    assert_false(sf_calendar_has(sf_calendar_named("standard"), (sf_date){1582, 10, 10}));
    assert_false(sf_calendar_has(sf_calendar_named("365_day"), (sf_date){2000, 2, 29}));
    assert_false(sf_calendar_has(SF_JULIAN, (sf_date){2000, 13, 1}));
    assert_int_equal(sf_calendar_named("none"), SF_UNKNOWN_CALENDAR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_day_follows_the_one_before),
        cmocka_unit_test(days_count_from_1970),
        cmocka_unit_test(calendars_have_their_own_days),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
