/* How the cells of a column stand for its values: which are missing, and how numbers are packed. */
#ifndef SF_TABLE_DATASET_CODING_H
#define SF_TABLE_DATASET_CODING_H

#include "core/text.h"
#include "table/columns/units.h"

/* Of the markers of missing values, the integers beyond 2⁵³, with all their digits. Each is also
 * among the markers as a double, which its neighbours round to as well. Starts as {0}. */
typedef struct {
    long double *items;
    size_t count;
} sf_exact_markers;

/* These pass over smaller integers, and the second over any text but that of an integer. */
void sf_exact_markers_add(sf_exact_markers *markers, long double integer);
void sf_exact_markers_add_text(sf_exact_markers *markers, const char *text);

/* Whether the cell is none of the markers, though it rounds to the same double as one. */
bool sf_exact_markers_spare(const sf_exact_markers *markers, long double cell);

/* What was made of a dataset's attributes that a user may not expect. */
typedef enum {
    SF_NOTE_OWN_FILL,
    SF_NOTE_UNUSED_BOUND,
    SF_NOTE_EOS_PACKING,
    SF_NOTE_UNUSED_EOS,
    SF_NOTE_CONVERTED_TIME,
    SF_NOTE_COUNT
} sf_note;

/* A cell is missing if it is among the fills or outside [lowest, highest]. Any other number stands
 * for number·scale + shift. */
typedef struct {
    double *fills;
    size_t fill_count;
    sf_exact_markers exact_fills;
    sf_strings fill_texts;
    double lowest, highest;
    double scale, shift;
    bool in_float32;          /* the arithmetic is that of float32 */
    bool since_format_2;      /* format 1 did not know of this packing */
    int64_t ticks_per_second; /* of a time, which is first divided by this; else 0 */
    const char *units;        /* static text, where its type implies some; else null */
    sf_strings stored_names; /* of an enum's values from 0 up, where its members have better ones */
    unsigned notes;          /* bit n for the sf_note n */
    sf_time_conversion time; /* to the units of the table, after all the rest */
} sf_coding;

/* Under which every cell stands for itself. */
sf_coding sf_coding_plain(void);
void sf_coding_clear(sf_coding *coding);

/* Passes over NaN, and over a fill that it has. */
void sf_coding_add_fill(sf_coding *coding, double fill);

/* The same for an integer, whose neighbours stay data however large it is. */
void sf_coding_add_integer_fill(sf_coding *coding, long double fill);

static inline double sf_coding_unpack(const sf_coding *coding, double cell)
{
    return coding->in_float32 ? (double)((float)cell * (float)coding->scale + (float)coding->shift)
                              : cell * coding->scale + coding->shift;
}

/* A number that a user typed, as the integer cell that stands for it unpacks: -999.9 is
 * -999.9000000000001 at a scale of 0.1. If no cell stands for it, the number itself. */
double sf_coding_as_unpacked(const sf_coding *coding, double typed);

/* For the log: words that the names of columns follow. */
const char *sf_note_text(sf_note note);

/* Whether these are its factors, though one side may hold them as float32. */
bool sf_coding_packs_as(const sf_coding *coding, double scale, double shift);

/* Whether the name of a NumPy type is that of dates or durations. */
bool sf_is_time_type(const char *numpy_type);

/* Makes int64 cells of such a type read as seconds, and NaT as missing. Returns false for a unit
 * that is no fixed number of seconds. */
bool sf_coding_set_time(sf_coding *coding, const char *numpy_type);

static inline bool sf_coding_is_packed(const sf_coding *coding)
{
    return coding->scale != 1 || coding->shift != 0 || coding->ticks_per_second != 0 ||
           coding->time.divisor != 0;
}

#endif
