#include "core/dates.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/calendar.h"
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

static bool find_midnight(sf_date date, int64_t *seconds)
{
    enum { SHORTEST_MONTH = 28 };
    if (date.month < 1 || date.month > 12 || date.day < 1) return false;
    *seconds = sf_day_of(SF_PROLEPTIC_GREGORIAN, date) * SF_DAY_SECONDS;
    return date.day <= SHORTEST_MONTH || sf_calendar_has(SF_PROLEPTIC_GREGORIAN, date);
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
    int64_t midnight;
    const sf_date day = {date.tm_year + 1900L, date.tm_mon + 1, date.tm_mday};
    if (!find_midnight(day, &midnight)) return false;
    *seconds = (double)(midnight + 3600L * time.tm_hour + 60L * time.tm_min - time.tm_gmtoff);
    *seconds += ending;
    return true;
}

/* The byte after the first number has to be the form's, if that is not a space. */
static bool may_have_form(const char *text, size_t digits, const char *format)
{
    if (format[1] == 'b') return digits == 0;
    if (digits == 0 || (format[1] == 'Y' ? digits != 4 : digits > 2)) return false;
    return format[2] == ' ' ? !ispunct((unsigned char)text[digits]) : text[digits] == format[2];
}

static bool read_any(const char *text, const date_form *forms, size_t count, sf_date_order order,
                     double *seconds)
{
    size_t digits = 0;
    while (isdigit((unsigned char)text[digits])) digits++;
    for (const date_form *form = forms; form < forms + count; form++)
        if ((!form->order || form->order == order) && may_have_form(text, digits, form->format) &&
            read_form(text, form->format, seconds))
            return true;
    return false;
}

bool sf_date_starts_with_month(const char *text)
{
    for (const char *month = "janfebmaraprmayjunjulaugsepoctnovdec"; *month; month += 3)
        if ((text[0] | 0x20) == month[0] && (text[1] | 0x20) == month[1] &&
            (text[2] | 0x20) == month[2])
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
    if (!isdigit((unsigned char)*text) && !sf_date_starts_with_month(text)) return false;
    return read_any(text, long_forms, SF_COUNT(long_forms), order, seconds) ||
           (short_years && read_any(text, short_forms, SF_COUNT(short_forms), order, seconds));
}

/* Above any limit unless both are digits. */
static inline unsigned two_digits(const char *text)
{
    const unsigned tens = (unsigned char)(text[0] - '0'), units = (unsigned char)(text[1] - '0');
    return units > 9 ? UINT8_MAX : 10 * tens + units;
}

static bool read_iso_day(const char *text, sf_last_day *last)
{
    if (last->is_known && memcmp(text, last->text, sizeof last->text) == 0) return true;
    const unsigned century = two_digits(text), year = two_digits(text + 2);
    if (text[4] != '-' || text[7] != '-' || century > 99 || year > 99) return false;
    const sf_date date = {100 * century + year, two_digits(text + 5), two_digits(text + 8)};
    memcpy(last->text, text, sizeof last->text);
    return last->is_known = find_midnight(date, &last->midnight);
}

/* Reads HH:MM, as seconds. */
static inline bool read_clock(const char *text, int64_t *seconds)
{
    const unsigned hour = two_digits(text), minute = two_digits(text + 3);
    *seconds = 3600 * hour + 60 * minute;
    return text[2] == ':' && hour < 24 && minute < 60;
}

/* Reads :SS and its fraction, and returns the place after them. The division rounds as strtod does,
 * since both of its numbers are exact. */
static const char *read_seconds(const char *text, const char *end, double *seconds)
{
    *seconds = 0;
    if (end - text < 3 || *text != ':' || two_digits(text + 1) > 59) return text;
    *seconds = two_digits(text + 1);
    text += 3;
    if (end - text < 2 || *text != '.' || two_digits((char[]){'0', text[1]}) > 9) return text;
    int64_t digits = 0, scale = 1;
    for (text++; text < end && *text >= '0' && *text <= '9' && scale < 1000000000000; scale *= 10)
        digits = 10 * digits + (*text++ - '0');
    *seconds += (double)digits / (double)scale;
    return text;
}

static bool read_zone(const char *text, const char *end, int64_t *ahead)
{
    *ahead = 0;
    if (text == end || (text + 1 == end && *text == 'Z')) return true;
    if (end - text != sizeof "+01:00" - 1 || !read_clock(text + 1, ahead)) return false;
    if (*text == '-') *ahead = -*ahead;
    return *text == '+' || *text == '-';
}

bool sf_date_read_iso(const char *text, size_t length, sf_last_day *last, double *seconds)
{
    enum { DAY = sizeof last->text, MINUTE = sizeof "2020-04-03T13:05" - 1 };
    if (length < DAY || !read_iso_day(text, last)) return false;
    int64_t clock = 0, ahead = 0;
    double ending = 0;
    if (length > DAY) {
        if (length < MINUTE || (text[DAY] != 'T' && text[DAY] != ' ')) return false;
        if (!read_clock(text + DAY + 1, &clock)) return false;
        const char *end = text + length, *zone = read_seconds(text + MINUTE, end, &ending);
        if (!read_zone(zone, end, &ahead)) return false;
    }
    *seconds = (double)(last->midnight + clock - ahead) + ending;
    return true;
}
