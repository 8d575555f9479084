/* Dates, with or without a time of day, as seconds since 1970. */
#ifndef SF_CORE_DATES_H
#define SF_CORE_DATES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SF_DATE_UNITS "seconds since 1970-01-01 00:00:00 UTC"

/* How to read 3/4/2020. Dates such as 2020-04-03 and 3 Apr 2020 read the same in every order. */
typedef enum { SF_ORDER_UNKNOWN, SF_DAY_FIRST, SF_MONTH_FIRST, SF_YEAR_FIRST } sf_date_order;

/* Whether all of `text` is a date of the calendar. A time without a zone is taken as UTC.
 * `short_years` admits years of two digits, as 1969 to 2068. */
bool sf_date_read(const char *text, sf_date_order order, bool short_years, double *seconds);

/* Spares the work on a day that comes again. Starts as {0}. */
typedef struct {
    bool is_known;
    char text[10];
    int64_t midnight;
} sf_last_day;

/* The same, quickly, but only for such forms as 2020-04-03, 2020-04-03 13:05 and
 * 2020-04-03T13:05:09.25+02:00. `text` need not end in a zero. */
bool sf_date_read_iso(const char *text, size_t length, sf_last_day *last, double *seconds);

/* Whether the first three bytes are those of a month's name. */
bool sf_date_starts_with_month(const char *text);

#endif
