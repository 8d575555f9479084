#include "core/calendar.h"

#include <strings.h>

#include "core/memory.h"

/* The first Gregorian day of the standard calendar: 15 October 1582. */
enum { REFORM_DAY = -141427 };

sf_calendar sf_calendar_named(const char *name)
{
    static const struct {
        const char *name;
        sf_calendar calendar;
    } names[] = {{"proleptic_gregorian", SF_PROLEPTIC_GREGORIAN},
                 {"standard", SF_STANDARD_CALENDAR},
                 {"gregorian", SF_STANDARD_CALENDAR},
                 {"julian", SF_JULIAN},
                 {"noleap", SF_NOLEAP},
                 {"365_day", SF_NOLEAP},
                 {"all_leap", SF_ALL_LEAP},
                 {"366_day", SF_ALL_LEAP},
                 {"360_day", SF_360_DAY}};
    for (size_t i = 0; i < SF_COUNT(names); i++)
        if (strcasecmp(name, names[i].name) == 0) return names[i].calendar;
    return SF_UNKNOWN_CALENDAR;
}

/* The day of 1 March. A year that starts then has its leap day last. */
static int64_t first_of_march(sf_calendar calendar, int64_t year)
{
    const int64_t julian = 365 * year + sf_floor_divide(year, 4);
    switch (calendar) {
    case SF_JULIAN: return julian - 719470;
    case SF_NOLEAP: return 365 * (year - 1970) + 59;
    case SF_ALL_LEAP: return 366 * (year - 1970) + 60;
    case SF_360_DAY: return 360 * (year - 1970) + 60;
    default: return julian - sf_floor_divide(year, 100) + sf_floor_divide(year, 400) - 719468;
    }
}

/* From March on, every five months have this many days. */
static int64_t five_months(sf_calendar calendar)
{
    return calendar == SF_360_DAY ? 150 : 153;
}

static int64_t days_after_march(sf_calendar calendar, int64_t months)
{
    return (five_months(calendar) * months + 2) / 5;
}

int64_t sf_day_of(sf_calendar calendar, sf_date date)
{
    const int64_t day = first_of_march(calendar, date.year - (date.month < 3)) +
                        days_after_march(calendar, (date.month + 9) % 12) + date.day - 1;
    return calendar == SF_STANDARD_CALENDAR && day < REFORM_DAY ? sf_day_of(SF_JULIAN, date) : day;
}

sf_date sf_date_of(sf_calendar calendar, int64_t day)
{
    if (calendar == SF_STANDARD_CALENDAR && day < REFORM_DAY) calendar = SF_JULIAN;
    const int64_t start = first_of_march(calendar, 0);
    const int64_t four_centuries = first_of_march(calendar, 400) - start;
    /* Leap days lag behind their average, so this is the year or the one before. */
    int64_t year = sf_floor_divide(400 * (day - start), four_centuries);
    year += first_of_march(calendar, year + 1) <= day;

    const int64_t days = day - first_of_march(calendar, year);
    const int64_t months = (5 * days + 2) / five_months(calendar);
    return (sf_date){year + (months >= 10), (months + 2) % 12 + 1,
                     days - days_after_march(calendar, months) + 1};
}

int64_t sf_weekday_of(sf_calendar calendar, int64_t day)
{
    enum { WEDNESDAY = 2, THURSDAY = 3, SUNDAY = 6 };
    day += calendar == SF_360_DAY ? WEDNESDAY : calendar == SF_ALL_LEAP ? SUNDAY : THURSDAY;
    return day - 7 * sf_floor_divide(day, 7);
}

bool sf_calendar_has(sf_calendar calendar, sf_date date)
{
    if (date.month < 1 || date.month > 12) return false;
    const sf_date found = sf_date_of(calendar, sf_day_of(calendar, date));
    return found.month == date.month && found.day == date.day;
}

bool sf_time_scales_agree(const sf_time_scale *a, const sf_time_scale *b)
{
    const bool both_real = a->calendar <= SF_JULIAN && b->calendar <= SF_JULIAN;
    const double apart = (double)(a->origin_day - b->origin_day) * SF_DAY_SECONDS +
                         (a->origin_seconds - b->origin_seconds);
    return (both_real || a->calendar == b->calendar) && a->seconds == b->seconds &&
           a->ticks == b->ticks && apart == 0;
}
