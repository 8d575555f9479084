#include "table/columns/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/text.h"

typedef struct {
    const char *symbol, *names; /* the second has a space after each name */
} spelling;

static const spelling units[] = {
    {"m", "meter metre "},
    {"g", "gram "},
    {"s", "second sec "},
    {"min", "minute min "},
    {"h", "hour hr "},
    {"d", "day "},
    {"month", "month "},
    {"yr", "year yr "},
    {"K", "kelvin degk deg_k degree_k degrees_k "},
    {"degC", "celsius degc deg_c degree_c degrees_c degree_celsius degrees_celsius °c "},
    {"Pa", "pascal "},
    {"hPa", "millibar mbar "},
    {"W", "watt "},
    {"J", "joule "},
    {"N", "newton "},
    {"V", "volt "},
    {"Hz", "hertz "},
    {"L", "liter litre "},
    {"mol", "mole "},
    {"%", "percent "},
    {"rad", "radian "},
    {"degree", "degree deg ° "},
    {"degrees_north", "degrees_north degree_north degrees_n degree_n degreesn degreen "},
    {"degrees_east", "degrees_east degree_east degrees_e degree_e degreese degreee "},
};

static const spelling prefixes[] = {{"", ""},       {"n", "nano"},  {"u", "micro"}, {"m", "milli"},
                                    {"c", "centi"}, {"h", "hecto"}, {"k", "kilo"},  {"M", "mega"}};

static const spelling calendars[] = {
    {"standard", "gregorian "}, {"noleap", "365_day "}, {"all_leap", "366_day "}};

/* In any case, and in the plural too. */
static bool is_named(const spelling *known, const char *word)
{
    for (const char *name = known->names; *name; name = strchr(name, ' ') + 1) {
        const size_t length = strcspn(name, " ");
        if (strncasecmp(word, name, length) != 0) continue;
        if (!word[length] || strcasecmp(word + length, "s") == 0) return true;
    }
    return false;
}

/* The caller frees it. */
static char *symbol_of(const char *word)
{
    for (const spelling *prefix = prefixes; prefix < prefixes + SF_COUNT(prefixes); prefix++) {
        const size_t length = strlen(prefix->names);
        if (strncasecmp(word, prefix->names, length) != 0) continue;
        for (const spelling *unit = units; unit < units + SF_COUNT(units); unit++)
            if (is_named(unit, word + length))
                return sf_format("%s%s", prefix->symbol, unit->symbol);
    }
    return sf_text_copy(word);
}

static bool is_letter(char byte)
{
    return isalpha((unsigned char)byte) || byte == '_' || byte == '%' ||
           (unsigned char)byte >= 0x80;
}

/* Reads m, m2, m^2, m**-2 or 0.001, as "SYMBOL POWER". Null if the text starts otherwise. */
static char *read_factor(const char **cursor, int sign)
{
    const char *next = *cursor;
    char *end;
    if (isdigit((unsigned char)*next)) {
        const double number = strtod(next, &end);
        *cursor = end;
        return sf_format("%.17g %d", number, sign);
    }
    while (is_letter(*next)) next++;
    if (next == *cursor) return NULL;
    char *word = sf_allocated(strndup(*cursor, (size_t)(next - *cursor)));
    const char *exponent = next + (*next == '^' ? 1 : strncmp(next, "**", 2) == 0 ? 2 : 0);
    const bool raised = isdigit((unsigned char)exponent[*exponent == '-']);
    const double power = raised ? (double)strtol(exponent, &end, 10) : 1;
    char *symbol = symbol_of(word), *factor = sf_format("%s %.0f", symbol, sign * power);
    *cursor = raised ? end : next;
    free(symbol);
    free(word);
    return factor;
}

/* The factors in order, or null. None cancel, since kg/kg is not mol/mol. */
static char *spell_product(const char *text)
{
    sf_strings factors = {0};
    for (int sign = 1; text && *text;) {
        const size_t divides = *text == '/' ? 1 : strncasecmp(text, "per ", 4) == 0 ? 4 : 0;
        if (divides) {
            sign = -1;
            text += divides;
        } else if (*text == ' ' || (strchr(".*", *text) && is_letter(text[1]))) {
            text++;
        } else {
            char *factor = read_factor(&text, sign);
            sign = 1;
            if (!factor) text = NULL;
            if (factor && strncmp(factor, "1 ", 2) != 0) sf_strings_add(&factors, factor);
            free(factor);
        }
    }
    sf_strings_sort(&factors);
    char *product = text ? sf_strings_join(&factors, SIZE_MAX) : NULL;
    sf_strings_clear(&factors);
    return product;
}

/* The day stays as it is written, since it may be one that only its own calendar has. */
typedef struct {
    long year, month, day;
    double seconds; /* from that day's midnight in UTC */
} epoch;

/* Reads 6, 6:30 or 6:30:15.5, as seconds. */
static double read_clock(char **cursor)
{
    double seconds = 3600 * (double)strtol(*cursor, cursor, 10);
    if (**cursor == ':') seconds += 60 * (double)strtol(*cursor + 1, cursor, 10);
    if (**cursor == ':') seconds += strtod(*cursor + 1, cursor);
    return seconds;
}

/* Reads Z, UTC, -6, +05:30 or +0530, as the seconds by which it is ahead. */
static double read_zone(char **cursor)
{
    *cursor += strspn(*cursor, " ");
    if (strncasecmp(*cursor, "UTC", 3) == 0 || strncasecmp(*cursor, "GMT", 3) == 0) *cursor += 3;
    if (**cursor == 'Z') ++*cursor;
    if (**cursor != '+' && **cursor != '-') return 0;
    const double sign = *(*cursor)++ == '-' ? -1 : 1;
    if (strspn(*cursor, "0123456789") != 4) return sign * read_clock(cursor);
    const ldiv_t parts = ldiv(strtol(*cursor, cursor, 10), 100);
    return sign * (double)(3600 * parts.quot + 60 * parts.rem);
}

static bool read_epoch(const char *text, epoch *start)
{
    char *next;
    *start = (epoch){.year = strtol(text, &next, 10), .month = 1, .day = 1};
    if (next == text) return false;
    if (*next == '-') start->month = strtol(next + 1, &next, 10);
    if (*next == '-') start->day = strtol(next + 1, &next, 10);
    next += strspn(next, " T");
    if (isdigit((unsigned char)*next)) start->seconds = read_clock(&next);
    start->seconds -= read_zone(&next);
    return !next[strspn(next, " ")];
}

static const char since[] = " since ";

/* One text for all spellings of a unit, or null. The caller frees it. */
static char *spell(const char *text)
{
    const char *middle = strcasestr(text, since);
    if (!middle) return spell_product(text);
    char *step = sf_allocated(strndup(text, (size_t)(middle - text)));
    char *product = spell_product(step), *whole = NULL;
    epoch start;
    if (product && read_epoch(middle + strlen(since), &start))
        whole = sf_format("%s since %ld %ld %ld %.17g", product, start.year, start.month, start.day,
                          start.seconds);
    free(product);
    free(step);
    return whole;
}

bool sf_units_are_same(const char *a, const char *b)
{
    if (strcmp(a, b) == 0) return true;
    char *first = spell(a), *second = spell(b);
    const bool same = first && second && strcmp(first, second) == 0;
    free(second);
    free(first);
    return same;
}

char *sf_calendar_name(const char *calendar, const char *time_units)
{
    const char *middle = time_units ? strcasestr(time_units, since) : NULL;
    if (!calendar) return middle ? sf_text_copy("standard") : NULL;
    /* The standard calendar is Julian before October 1582, and these two differ only then. */
    epoch start;
    if (strcasecmp(calendar, "proleptic_gregorian") == 0 && middle &&
        read_epoch(middle + strlen(since), &start) && start.year > 1582)
        return sf_text_copy("standard");
    for (size_t i = 0; i < SF_COUNT(calendars); i++)
        if (is_named(&calendars[i], calendar)) return sf_text_copy(calendars[i].symbol);
    char *name = sf_text_copy(calendar);
    for (char *next = name; *next; next++) *next = (char)tolower((unsigned char)*next);
    return name;
}

/* CF's months and years have a fixed length, so they count only in a calendar whose own have. */
static bool read_step(const char *text, size_t length, sf_time_scale *scale)
{
    enum { DAY = SF_DAY_SECONDS, ANY = SF_UNKNOWN_CALENDAR };
    static const struct {
        const char *symbol;
        int32_t seconds, ticks, calendar;
    } steps[] = {{"d", DAY, 1, ANY},
                 {"h", 3600, 1, ANY},
                 {"min", 60, 1, ANY},
                 {"s", 1, 1, ANY},
                 {"ms", 1, 1000, ANY},
                 {"us", 1, 1000000, ANY},
                 {"ns", 1, 1000000000, ANY},
                 {"month", 30 * DAY, 1, SF_360_DAY},
                 {"common_years", 365 * DAY, 1, SF_NOLEAP}};
    char *word = sf_allocated(strndup(text, length)), *symbol = symbol_of(sf_text_trim(word));
    size_t i = 0;
    while (i < SF_COUNT(steps) && strcmp(symbol, steps[i].symbol) != 0) i++;
    free(symbol);
    free(word);
    if (i == SF_COUNT(steps)) return false;
    if (steps[i].calendar != ANY && steps[i].calendar != (int32_t)scale->calendar) return false;
    scale->seconds = steps[i].seconds;
    scale->ticks = steps[i].ticks;
    return true;
}

sf_time_scale sf_time_scale_of(const char *time_units, const char *calendar)
{
    const char *middle = time_units ? strcasestr(time_units, since) : NULL;
    if (!middle) return (sf_time_scale){0};
    const sf_time_scale unknown = {SF_UNKNOWN_CALENDAR, .seconds = 1, .ticks = 1};
    sf_time_scale scale = {.calendar = sf_calendar_named(calendar ? calendar : "standard")};
    epoch start;
    if (scale.calendar == SF_UNKNOWN_CALENDAR) return unknown;
    if (!read_step(time_units, (size_t)(middle - time_units), &scale)) return unknown;
    if (!read_epoch(middle + strlen(since), &start)) return unknown;
    const bool is_near = start.year > -1000000 && start.year < 1000000 && start.day >= 1 &&
                         start.day <= 31 && start.seconds > -1e6 && start.seconds < 1e6;
    const sf_date origin = {start.year, start.month, start.day};
    if (!is_near || !sf_calendar_has(scale.calendar, origin)) return unknown;
    scale.origin_day = sf_day_of(scale.calendar, origin);
    scale.origin_seconds = start.seconds;
    return scale;
}

static bool has_dates(const sf_time_scale *scale)
{
    return scale->seconds != 0 && scale->calendar != SF_UNKNOWN_CALENDAR;
}

bool sf_time_conversion_between(const char *from_units, const char *from_calendar,
                                const char *to_units, const char *to_calendar,
                                sf_time_conversion *conversion)
{
    *conversion = (sf_time_conversion){0};
    const sf_time_scale from = sf_time_scale_of(from_units, from_calendar),
                        to = sf_time_scale_of(to_units, to_calendar);
    const bool are_gregorian =
        from.calendar <= SF_STANDARD_CALENDAR && to.calendar <= SF_STANDARD_CALENDAR;
    if (!has_dates(&from) || !has_dates(&to)) return false;
    if (from.calendar != to.calendar && !are_gregorian) return false;
    if (sf_time_scales_agree(&from, &to)) return true;
    /* In the shorter of the two steps, of which the longer is mostly a multiple. */
    const double ticks = fmax((double)from.ticks, (double)to.ticks);
    const double from_step = from.seconds * (ticks / (double)from.ticks),
                 to_step = to.seconds * (ticks / (double)to.ticks), step = fmin(from_step, to_step);
    const double seconds = (double)(from.origin_day - to.origin_day) * SF_DAY_SECONDS +
                           (from.origin_seconds - to.origin_seconds);
    *conversion = (sf_time_conversion){from_step / step, seconds * ticks / step, to_step / step};
    return true;
}
