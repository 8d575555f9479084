/* How the cells of a column stand for its values: which are missing, and how numbers are packed. */
#ifndef SF_TABLE_SOURCE_CODING_H
#define SF_TABLE_SOURCE_CODING_H

#include "core/text.h"

/* A cell is missing if it is among the fills or outside [lowest, highest]. Any other number stands
 * for number·scale + shift. */
typedef struct {
    double *fills;
    size_t fill_count;
    sf_strings fill_texts;
    double lowest, highest;
    double scale, shift;
    bool in_float32;          /* the arithmetic is that of float32 */
    bool since_format_2;      /* format 1 did not know of this packing */
    int64_t ticks_per_second; /* of a time, which is first divided by this; else 0 */
    const char *units;        /* static text, where its type implies some; else null */
    sf_strings stored_names; /* of an enum's values from 0 up, where its members have better ones */
} sf_coding;

/* Under which every cell stands for itself. */
sf_coding sf_coding_plain(void);
void sf_coding_clear(sf_coding *coding);

/* Passes over NaN, and over a fill that it has. */
void sf_coding_add_fill(sf_coding *coding, double fill);

/* Whether these are its factors, though one side may hold them as float32. */
bool sf_coding_packs_as(const sf_coding *coding, double scale, double shift);

/* Whether the name of a NumPy type is that of dates or durations. */
bool sf_is_time_type(const char *numpy_type);

/* Makes int64 cells of such a type read as seconds, and NaT as missing. Returns false for a unit
 * that is no fixed number of seconds. */
bool sf_coding_set_time(sf_coding *coding, const char *numpy_type);

static inline bool sf_coding_is_packed(const sf_coding *coding)
{
    return coding->scale != 1 || coding->shift != 0 || coding->ticks_per_second != 0;
}

#endif
