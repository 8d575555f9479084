/* Dates, with or without a time of day, as seconds since 1970. */
#ifndef SF_CORE_DATES_H
#define SF_CORE_DATES_H

#include <stdbool.h>

#define SF_DATE_UNITS "seconds since 1970-01-01 00:00:00 UTC"

/* How to read 3/4/2020. Dates such as 2020-04-03 and 3 Apr 2020 read the same in every order. */
typedef enum { SF_ORDER_UNKNOWN, SF_DAY_FIRST, SF_MONTH_FIRST, SF_YEAR_FIRST } sf_date_order;

/* Whether all of `text` is a date of the calendar. A time without a zone is taken as UTC.
 * `short_years` admits years of two digits, as 1969 to 2068. */
bool sf_date_read(const char *text, sf_date_order order, bool short_years, double *seconds);

#endif
