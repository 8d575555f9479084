/* Units and calendars, as the CF conventions write them. Nothing is ever converted. */
#ifndef SF_TABLE_UNITS_H
#define SF_TABLE_UNITS_H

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

#endif
