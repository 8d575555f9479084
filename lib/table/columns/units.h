/* Units and calendars, as the CF conventions write them. Only times are ever converted. */
#ifndef SF_TABLE_COLUMNS_UNITS_H
#define SF_TABLE_COLUMNS_UNITS_H

#include <stdbool.h>

#include "core/calendar.h"

/* Of the dates and durations of pandas and vaex, and of categories that are dates. */
#define SF_EPOCH_UNITS "seconds since 1970-01-01"
#define SF_DURATION_UNITS "seconds"
#define SF_DATE_LEVEL_UNITS "dates in UTC"

/* Whether two texts spell one unit, as "m/s" and "meters second-1" do. A spelling that is not known
 * here equals only itself. */
bool sf_units_are_same(const char *a, const char *b);

/* One name for all calendars that give the same dates to times in these units, or null if there is
 * no calendar and they are no times. Either argument may be null. The caller frees it. */
char *sf_calendar_name(const char *calendar, const char *units);

/* {0} unless the units are those of a time, such as "days since 1850-01-01". Either argument may be
 * null. */
sf_time_scale sf_time_scale_of(const char *time_units, const char *calendar);

/* A time t becomes (t·multiplier + offset) / divisor, which keeps whole hours and days exact. A {0}
 * leaves it as it is. */
typedef struct {
    double multiplier, offset, divisor;
} sf_time_conversion;

/* False unless both are times whose dates can be told, in one calendar or in the two Gregorian
 * ones. Any
 * text may be null. */
bool sf_time_conversion_between(const char *from_units, const char *from_calendar,
                                const char *to_units, const char *to_calendar,
                                sf_time_conversion *conversion);

static inline double sf_time_convert(const sf_time_conversion *conversion, double time)
{
    return (time * conversion->multiplier + conversion->offset) / conversion->divisor;
}

#endif
