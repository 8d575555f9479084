/* Days and dates in the calendars of the CF conventions. The year before 1 is 0. */
#ifndef SF_CORE_CALENDAR_H
#define SF_CORE_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>

enum { SF_DAY_SECONDS = 86400 };

typedef enum {
    SF_PROLEPTIC_GREGORIAN,
    SF_STANDARD_CALENDAR, /* Julian until 4 October 1582, and Gregorian from the next day, the 15th
                           */
    SF_JULIAN,
    SF_NOLEAP,
    SF_ALL_LEAP,
    SF_360_DAY,
    SF_UNKNOWN_CALENDAR
} sf_calendar;

/* By one of CF's names, in any case. */
sf_calendar sf_calendar_named(const char *name);

/* Months and days count from 1. */
typedef struct {
    int64_t year, month, day;
} sf_date;

/* The three calendars of real days number them alike, from 1 January 1970 of the Gregorian. The
 * others count from their own 1 January 1970. The month must be from 1 to 12. */
int64_t sf_day_of(sf_calendar calendar, sf_date date);
sf_date sf_date_of(sf_calendar calendar, int64_t day);

/* Monday is 0. The weeks of the calendars of models are those of Python's cftime. */
int64_t sf_weekday_of(sf_calendar calendar, int64_t day);

bool sf_calendar_has(sf_calendar calendar, sf_date date);

/* What the numbers of a time stand for: t is t·seconds / ticks seconds after the origin. One of
 * `seconds` and `ticks` is 1. A {0} is no time. A time whose dates cannot be told, such as one in
 * months, has an unknown calendar. */
typedef struct {
    sf_calendar calendar;
    int32_t seconds;
    int64_t ticks;
    int64_t origin_day;
    double origin_seconds; /* after that day's midnight in UTC */
} sf_time_scale;

#define SF_UNIX_TIME ((sf_time_scale){SF_PROLEPTIC_GREGORIAN, 1, 1, 0, 0})

/* Whether a number stands for the same moment on both. */
bool sf_time_scales_agree(const sf_time_scale *a, const sf_time_scale *b);

/* Rounds towards −∞. The divisor is positive. */
static inline int64_t sf_floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

#endif
