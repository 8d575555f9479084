#include "table/columns/level_keys.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/log.h"
#include "core/unicode.h"
#include "table/columns/units.h"

enum { NANOSECONDS = 1000000000, DAY = 86400 };

static double in_precision(double value, double epsilon)
{
    if (!(epsilon > DBL_EPSILON) || (fabs(value) * epsilon <= 1 && value == (double)(int64_t)value))
        return value;
    const double rounded = sf_as_stored(value, epsilon);
    if (rounded == value || fabs(value) >= 0x1p53 || value != rint(value)) return rounded;
    int64_t digits = llabs((int64_t)value);
    while (digits % 10 == 0) digits /= 10;
    return (double)digits < pow(10, floor(-log10(epsilon))) ? rounded : value;
}

/* The short decimal that the value misses only by a few roundings, or else the value. */
static double meant_decimal(double value, double epsilon)
{
    const bool is_double = !(epsilon > DBL_EPSILON);
    const double least = is_double ? 1e6 : 1e4, /* of the decimal's digits as a whole number */
        slack = is_double ? 256 * DBL_EPSILON : 2 * FLT_EPSILON, size = fabs(value);
    if (epsilon > FLT_EPSILON || !(size >= 1e-15 && size < 10 * least) || value == rint(value))
        return value;
    double power = 1;
    while (size * power < least) power *= 10;
    const double decimal = rint(value * power) / power;
    return fabs(decimal - value) <= slack * size ? decimal : value;
}

double sf_number_key(double value, double epsilon)
{
    return in_precision(meant_decimal(in_precision(value, epsilon), epsilon), epsilon);
}

void sf_log_mixed_levels(const sf_column *column)
{
    sf_log("warning: partitions store '%s' in different types; values that are equal in the "
           "coarsest are one level, even if another partition tells them apart",
           column->name);
}

double sf_shortest_number(double key, double epsilon)
{
    for (int digits = 1; epsilon > DBL_EPSILON && digits < DBL_DECIMAL_DIG; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, key);
        const double candidate = strtod(text, NULL);
        if (in_precision(candidate, epsilon) == key) return candidate;
    }
    return key;
}

double sf_marker_twin(double marker)
{
    if (!isfinite((float)marker)) return marker;
    return (float)marker == marker ? sf_shortest_number(marker, FLT_EPSILON)
                                   : in_precision(marker, FLT_EPSILON);
}

/* Rounds down to seconds, and gives the rest in nanoseconds. */
static time_t split_ticks(int64_t ticks, int64_t ticks_per_second, int64_t *fraction)
{
    const int64_t rest = ticks % ticks_per_second;
    *fraction = (rest < 0 ? rest + ticks_per_second : rest) * (NANOSECONDS / ticks_per_second);
    return ticks / ticks_per_second - (rest < 0);
}

static char *with_fraction(const char *text, int64_t fraction)
{
    if (!fraction) return sf_text_copy(text);
    char *name = sf_format("%s.%09" PRId64, text, fraction);
    for (size_t end = strlen(name); name[end - 1] == '0';) name[--end] = '\0';
    return name;
}

char *sf_date_name(int64_t ticks, int64_t ticks_per_second)
{
    int64_t fraction;
    const time_t seconds = split_ticks(ticks, ticks_per_second, &fraction);
    struct tm parts;
    char text[64];
    if (!gmtime_r(&seconds, &parts)) return sf_format("%" PRId64, ticks);
    strftime(text, sizeof text, seconds % DAY || fraction ? "%F %T" : "%F", &parts);
    return with_fraction(text, fraction);
}

char *sf_duration_name(int64_t ticks, int64_t ticks_per_second)
{
    int64_t fraction;
    const int64_t seconds = split_ticks(ticks, ticks_per_second, &fraction);
    const int rest = (int)(seconds % DAY + DAY) % DAY;
    const int64_t days = seconds / DAY - (seconds % DAY < 0);
    if (!rest && !fraction) return sf_format("%" PRId64 " days", days);
    char text[64];
    snprintf(text, sizeof text, "%" PRId64 " days %s%02d:%02d:%02d", days, days < 0 ? "+" : "",
             rest / 3600, rest / 60 % 60, rest % 60);
    return with_fraction(text, fraction);
}

char *sf_number_name(const char *text, double epsilon)
{
    double value;
    if (!strpbrk(text, ".e") || !sf_parse_double(text, &value)) return NULL;
    return sf_format_double(sf_shortest_number(sf_number_key(value, epsilon), epsilon));
}

/* Format 1 named such levels by their nanoseconds. */
static char *time_name(const char *text, bool is_date)
{
    char *end;
    const int64_t ticks = strtoll(text, &end, 10);
    return *end ? NULL : (is_date ? sf_date_name : sf_duration_name)(ticks, NANOSECONDS);
}

char *sf_text_key(const sf_column *column, const char *text, size_t length)
{
    const char *units = column->meaning.facets[SF_UNITS];
    const bool is_date = units && strcmp(units, SF_DATE_LEVEL_UNITS) == 0;
    const bool is_time = is_date || (units && strcmp(units, SF_DURATION_LEVEL_UNITS) == 0);
    if (!is_time && !(column->epsilon > DBL_EPSILON)) return sf_unicode_recompose(text, length);
    char *copy = sf_format("%.*s", (int)length, text);
    char *key = is_time ? time_name(copy, is_date) : sf_number_name(copy, column->epsilon);
    free(copy);
    return key ? key : sf_unicode_recompose(text, length);
}
