#include "table/dataset/coding.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "table/columns/units.h"

void sf_exact_markers_add(sf_exact_markers *markers, long double integer)
{
    if (fabsl(integer) < 0x1p53) return;
    markers->items = sf_grow(markers->items, markers->count, sizeof integer);
    markers->items[markers->count++] = integer;
}

void sf_exact_markers_add_text(sf_exact_markers *markers, const char *text)
{
    if (!text[strspn(text, " +-0123456789")]) sf_exact_markers_add(markers, strtold(text, NULL));
}

bool sf_exact_markers_spare(const sf_exact_markers *markers, long double cell)
{
    bool is_neighbour = false;
    for (size_t i = 0; i < markers->count; i++) {
        if (markers->items[i] == cell) return false;
        is_neighbour |= (double)markers->items[i] == (double)cell;
    }
    return is_neighbour;
}

sf_coding sf_coding_plain(void)
{
    return (sf_coding){.lowest = -INFINITY, .highest = INFINITY, .scale = 1};
}

void sf_coding_clear(sf_coding *coding)
{
    free(coding->fills);
    free(coding->exact_fills.items);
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

void sf_coding_add_integer_fill(sf_coding *coding, long double fill)
{
    sf_coding_add_fill(coding, (double)fill);
    sf_exact_markers_add(&coding->exact_fills, fill);
}

double sf_coding_as_unpacked(const sf_coding *coding, double typed)
{
    if (coding->ticks_per_second || !sf_coding_is_packed(coding)) return typed;
    const double value = sf_coding_unpack(coding, rint((typed - coding->shift) / coding->scale));
    const double epsilon = coding->in_float32 ? FLT_EPSILON : DBL_EPSILON;
    return fabs(value - typed) <= 2 * epsilon * (fabs(typed) + fabs(coding->shift)) ? value : typed;
}

const char *sf_note_text(sf_note note)
{
    static const char *const texts[SF_NOTE_COUNT] = {
        [SF_NOTE_OWN_FILL] = "HDF5's fill value is at the limit of the type, so cells that hold it "
                             "are missing in",
        [SF_NOTE_UNUSED_BOUND] = "warning: a valid_range, valid_min or valid_max is not applied, "
                                 "as the stored type cannot hold it, in",
        [SF_NOTE_EOS_PACKING] = "HDF-EOS's ScaleFactor and Offset unpack the cells of",
        [SF_NOTE_UNUSED_EOS] = "warning: ScaleFactor, Offset or MissingValue is not applied, as "
                               "the file is not HDF-EOS, in",
        [SF_NOTE_CONVERTED_TIME] =
            "times that count from another origin, or in other steps, are converted in"};
    return texts[note];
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
        sf_coding_add_integer_fill(coding, INT64_MIN);
        return true;
    }
    return false;
}
