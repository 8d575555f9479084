#include "table/source/coding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "table/units.h"

sf_coding sf_coding_plain(void)
{
    return (sf_coding){.lowest = -INFINITY, .highest = INFINITY, .scale = 1};
}

void sf_coding_clear(sf_coding *coding)
{
    free(coding->fills);
    sf_strings_clear(&coding->fill_texts);
    sf_strings_clear(&coding->stored_names);
}

void sf_coding_add_fill(sf_coding *coding, double fill)
{
    if (isnan(fill)) return;
    for (size_t i = 0; i < coding->fill_count; i++)
        if (coding->fills[i] == fill) return;
    coding->fills = sf_grow(coding->fills, coding->fill_count, sizeof fill);
    coding->fills[coding->fill_count++] = fill;
}

static bool is_same_factor(double a, double b)
{
    return a == b || (float)a == b || a == (float)b;
}

bool sf_coding_packs_as(const sf_coding *coding, double scale, double shift)
{
    return is_same_factor(coding->scale, scale) && is_same_factor(coding->shift, shift);
}

bool sf_is_time_type(const char *numpy_type)
{
    return strstr(numpy_type, "datetime64") == numpy_type ||
           strstr(numpy_type, "timedelta64") == numpy_type;
}

bool sf_coding_set_time(sf_coding *coding, const char *numpy_type)
{
    static const struct {
        const char *name;
        int64_t ticks;
        double seconds;
    } units[] = {{"ns", 1000000000, 1}, {"us", 1000000, 1}, {"ms", 1000, 1}, {"s", 1, 1},
                 {"m", 1, 60},          {"h", 1, 3600},     {"D", 1, 86400}, {"W", 1, 604800}};
    /* As in datetime64[us, UTC]. Before pandas 2 the unit was left out. */
    const char *bracket = strchr(numpy_type, '['), *unit = bracket ? bracket + 1 : "ns";
    const size_t length = strcspn(unit, ",]");
    for (size_t i = 0; i < SF_COUNT(units); i++) {
        if (strncmp(units[i].name, unit, length) != 0 || units[i].name[length]) continue;
        coding->ticks_per_second = units[i].ticks;
        coding->scale = units[i].seconds;
        coding->units = *numpy_type == 'd' ? SF_EPOCH_UNITS : SF_DURATION_UNITS;
        sf_coding_add_fill(coding, (double)INT64_MIN);
        return true;
    }
    return false;
}
