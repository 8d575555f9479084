#include "table/level_keys.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/unicode.h"
#include "table/units.h"

enum { NANOSECONDS = 1000000000 };

double sf_number_key(double value, double epsilon)
{
    if (!(epsilon > DBL_EPSILON) || (fabs(value) * epsilon <= 1 && value == (double)(int64_t)value))
        return value;
    const double rounded = sf_as_stored(value, epsilon);
    if (rounded == value || fabs(value) >= 0x1p53 || value != rint(value)) return rounded;
    int64_t digits = llabs((int64_t)value);
    while (digits % 10 == 0) digits /= 10;
    return (double)digits < pow(10, floor(-log10(epsilon))) ? rounded : value;
}

double sf_shortest_number(double key, double epsilon)
{
    for (int digits = 1; epsilon > DBL_EPSILON && digits < DBL_DECIMAL_DIG; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, key);
        const double candidate = strtod(text, NULL);
        if (sf_number_key(candidate, epsilon) == key) return candidate;
    }
    return key;
}

char *sf_date_name(int64_t ticks, int64_t ticks_per_second)
{
    const int64_t rest = ticks % ticks_per_second;
    const time_t seconds = ticks / ticks_per_second - (rest < 0);
    const int64_t fraction =
        (rest < 0 ? rest + ticks_per_second : rest) * (NANOSECONDS / ticks_per_second);
    struct tm parts;
    char text[64];
    if (!gmtime_r(&seconds, &parts)) return sf_format("%" PRId64, ticks);
    strftime(text, sizeof text, seconds % 86400 || fraction ? "%F %T" : "%F", &parts);
    if (!fraction) return sf_text_copy(text);
    char *name = sf_format("%s.%09" PRId64, text, fraction);
    for (size_t end = strlen(name); name[end - 1] == '0';) name[--end] = '\0';
    return name;
}

char *sf_text_key(const sf_column *column, const char *text, size_t length)
{
    const char *units = column->meaning.facets[SF_UNITS];
    if (!units || strcmp(units, SF_DATE_LEVEL_UNITS) != 0)
        return sf_unicode_recompose(text, length);
    /* Format 1 named such levels by their nanoseconds. */
    char *copy = sf_format("%.*s", (int)length, text), *end;
    const int64_t ticks = strtoll(copy, &end, 10);
    char *key = *end ? NULL : sf_date_name(ticks, NANOSECONDS);
    free(copy);
    return key;
}
