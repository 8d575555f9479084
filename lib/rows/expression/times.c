#include "rows/expression/times.h"

#include <string.h>

/* Some 35 million years. Times in milliseconds that lack their units stay below it. */
static const double farthest_seconds = 0x1p50;

/* The whole seconds after the midnight of the origin's day. */
static int64_t seconds_of(const sf_time_scale *scale, sf_exact time)
{
    const bool is_small = fabs(time.value) < 0x1p62, is_whole = time.value == floor(time.value);
    if (scale->ticks > 1 && is_whole && is_small) {
        /* A nanosecond before midnight is yesterday. */
        const int64_t origin = (int64_t)rint(scale->origin_seconds * (double)scale->ticks);
        return sf_floor_divide((int64_t)time.value + (int64_t)time.remainder + origin,
                               scale->ticks);
    }
    const double seconds =
        time.value * (double)scale->seconds / (double)scale->ticks + scale->origin_seconds;
    /* In days, one o'clock may be stored as a hair before it. */
    const double hair = scale->seconds > 1 && !is_whole ? 5e-7 + fabs(seconds) * 0x1p-51 : 0;
    return (int64_t)floor(seconds + hair);
}

static int64_t part_of_day(unsigned opcode, sf_calendar calendar, int64_t day)
{
    if (opcode == SF_OP_WEEKDAY) return sf_weekday_of(calendar, day);
    const sf_date date = sf_date_of(calendar, day);
    if (opcode == SF_OP_YEAR) return date.year;
    if (opcode == SF_OP_MONTH) return date.month;
    if (opcode == SF_OP_DAY) return date.day;
    return day - sf_day_of(calendar, (sf_date){date.year, 1, 1}) + 1;
}

bool sf_times_extract(unsigned opcode, const sf_time_scale *scale, const sf_vector *times,
                      size_t padded, double *parts)
{
    const double farthest = farthest_seconds / (double)scale->seconds * (double)scale->ticks;
    /* A cube repeats each time for a whole map. */
    const bool is_one_time =
        padded > 0 && !times->remainders &&
        !memcmp(times->values, times->values + 1, (padded - 1) * sizeof(double));
    const size_t distinct = is_one_time ? 1 : padded;
    bool all_dated = true;
    int64_t last_day = INT64_MIN, last_part = 0; /* times mostly come in order */
    sf_exact last_time = {NAN, 0};
    for (size_t r = 0; r < distinct; r++) {
        const sf_exact time = sf_vector_at(times, r);
        if (time.value == last_time.value && time.remainder == last_time.remainder) {
            parts[r] = (double)last_part;
            continue;
        }
        if (!(fabs(time.value) < farthest)) {
            all_dated &= isnan(time.value) != 0;
            parts[r] = NAN;
            continue;
        }
        last_time = time;
        const int64_t seconds = seconds_of(scale, time);
        const int64_t day = sf_floor_divide(seconds, SF_DAY_SECONDS);
        if (opcode == SF_OP_HOUR) {
            last_part = (seconds - day * SF_DAY_SECONDS) / 3600;
        } else if (day != last_day) {
            last_part = part_of_day(opcode, scale->calendar, scale->origin_day + day);
            last_day = day;
        }
        parts[r] = (double)last_part;
    }
    const double part = is_one_time ? *parts : 0;
    for (size_t r = distinct; r < padded; r++) parts[r] = part;
    return all_dated;
}
