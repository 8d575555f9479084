#include "core/dates.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/memory.h"

enum { SHORTEST_DATE = 6, LONGEST_DATE = 64 };

typedef struct {
    const char *format;
    sf_date_order order; /* the one that it needs, if any */
} date_form;

static const date_form long_forms[] = {
    {"%Y-%m-%d", SF_ORDER_UNKNOWN}, {"%Y/%m/%d", SF_ORDER_UNKNOWN},  {"%d/%m/%Y", SF_DAY_FIRST},
    {"%m/%d/%Y", SF_MONTH_FIRST},   {"%d-%m-%Y", SF_DAY_FIRST},      {"%m-%d-%Y", SF_MONTH_FIRST},
    {"%d.%m.%Y", SF_DAY_FIRST},     {"%m.%d.%Y", SF_MONTH_FIRST},    {"%d %b %Y", SF_ORDER_UNKNOWN},
    {"%d-%b-%Y", SF_ORDER_UNKNOWN}, {"%b %d, %Y", SF_ORDER_UNKNOWN}, {"%b %d %Y", SF_ORDER_UNKNOWN},
};

static const date_form short_forms[] = {
    {"%d/%m/%y", SF_DAY_FIRST}, {"%m/%d/%y", SF_MONTH_FIRST}, {"%y/%m/%d", SF_YEAR_FIRST},
    {"%d-%m-%y", SF_DAY_FIRST}, {"%m-%d-%y", SF_MONTH_FIRST}, {"%y-%m-%d", SF_YEAR_FIRST},
    {"%d.%m.%y", SF_DAY_FIRST}, {"%d-%b-%y", SF_DAY_FIRST},
};

/* Adds what may follow the minutes: seconds and their fraction, AM or PM, and a zone. */
static bool add_time_ending(const char *text, struct tm *time, double *seconds)
{
    if (*text == ':') {
        if (!(text = strptime(text, ":%S", time))) return false;
        *seconds += time->tm_sec;
        const size_t decimals = *text == '.' ? strspn(text + 1, "0123456789") : 0;
        if (decimals) *seconds += strtod(text, NULL), text += 1 + decimals;
    }
    text += strspn(text, " ");
    const bool afternoon = strncasecmp(text, "PM", 2) == 0;
    if (afternoon || strncasecmp(text, "AM", 2) == 0) {
        if (time->tm_hour > 12) return false;
        time->tm_hour = time->tm_hour % 12 + (afternoon ? 12 : 0);
        text += 2 + strspn(text + 2, " ");
    }
    if (!*text || strcasecmp(text, "Z") == 0 || strcasecmp(text, "UTC") == 0 ||
        strcasecmp(text, "GMT") == 0)
        return true;
    text = strptime(text, "%z", time);
    return text && !*text;
}

static bool read_form(const char *text, const char *format, double *seconds)
{
    struct tm date = {0}, time = {0};
    const char *rest = strptime(text, format, &date);
    if (!rest) return false;
    /* %Y also takes the 3 of 3/4/20, and the last 20 of Jan 2020. */
    const bool leads = format[1] == 'Y', trails = format[strlen(format) - 1] == 'Y';
    const char *year = leads ? text : rest - 4;
    if ((leads || trails) &&
        (strspn(year, "0123456789") != 4 || strtol(year, NULL, 10) != date.tm_year + 1900L))
        return false;

    double ending = 0;
    if (*rest) {
        if (!strchr("Tt ,", *rest) || !(rest = strptime(rest + 1, "%H:%M", &time))) return false;
        if (!add_time_ending(rest, &time, &ending)) return false;
    }
    /* timegm turns 30 February into a day of March. */
    const int day = date.tm_mday;
    const time_t midnight = timegm(&date);
    *seconds = (double)(midnight + 3600L * time.tm_hour + 60L * time.tm_min - time.tm_gmtoff);
    *seconds += ending;
    return date.tm_mday == day;
}

static bool read_any(const char *text, const date_form *forms, size_t count, sf_date_order order,
                     double *seconds)
{
    const bool numeric = isdigit((unsigned char)*text);
    for (const date_form *form = forms; form < forms + count; form++)
        if ((!form->order || form->order == order) && numeric == (form->format[1] != 'b') &&
            read_form(text, form->format, seconds))
            return true;
    return false;
}

static bool starts_with_month(const char *text)
{
    for (const char *month = "janfebmaraprmayjunjulaugsepoctnovdec"; *month; month += 3)
        if (tolower((unsigned char)*text) == *month && strncasecmp(text, month, 3) == 0)
            return true;
    return false;
}

bool sf_date_read(const char *text, sf_date_order order, bool short_years, double *seconds)
{
    /* Turns most words away before strptime, which is slow. */
    const size_t length = strnlen(text, LONGEST_DATE + 1);
    if (length < SHORTEST_DATE || length > LONGEST_DATE || !strpbrk(text, "0123456789") ||
        !strpbrk(text, "-/. "))
        return false;
    if (!isdigit((unsigned char)*text) && !starts_with_month(text)) return false;
    return read_any(text, long_forms, SF_COUNT(long_forms), order, seconds) ||
           (short_years && read_any(text, short_forms, SF_COUNT(short_forms), order, seconds));
}
