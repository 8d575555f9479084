/* A result as a tidy table: a row for each combination of places on some axes, of which the last
 * varies fastest. Its columns are views of the result's arrays, so it takes no room of its own. An
 * array that stays in its file is fetched for some places of the first axis at a time, and threads
 * may then read the table at once. Nothing here is collective. */
#ifndef SF_SHOW_TIDY_TABLE_H
#define SF_SHOW_TIDY_TABLE_H

#include "core/calendar.h"
#include "core/dictionary.h"
#include "store/record.h"

enum { SF_MAX_TIDY_AXES = SF_MAX_RANK };

typedef struct {
    size_t at[SF_MAX_TIDY_AXES];
} sf_places;

/* A row's element is `offset` + Σ place · stride. */
typedef struct {
    const sf_record *array;
    size_t offset;
    sf_places strides;
    struct sf_tidy_window *window; /* the table's, for a bulk array */
} sf_strided;

typedef struct {
    char *name;
    char *measure; /* the name as it was given, which another column may have too */
    sf_strided values;
    bool is_label; /* it says which row this is, and is no result */

    /* The rest is optional. Intercepts take the first place of the last axis, before the values. */
    sf_strided intercepts;
    const sf_record *missing;     /* marks some of the values */
    bool has_fill;                /* the integer SF_INTEGER_FILL is a missing value */
    sf_strings words;             /* borrowed: what the values, as integers, stand for */
    const char *units, *calendar; /* borrowed */
    sf_time_scale time;           /* of values that are to be spelled as dates */
    bool is_float32;              /* and so has fewer digits */
    int label_digits;             /* that people need to tell its numbers apart; 0 for all */
} sf_tidy_column;

typedef struct {
    size_t axis_count;
    sf_places extents;
    sf_tidy_column *columns;
    size_t column_count;
    sf_dictionary names;
    sf_record *scratch; /* holds the arrays that the results lack */
} sf_tidy;

/* One row, and no columns. */
sf_tidy sf_tidy_create(void);

/* Accepts {0}. */
void sf_tidy_clear(sf_tidy *table);

/* Returns its number. */
size_t sf_tidy_add_axis(sf_tidy *table, size_t extent);

/* The column moves when another is added. A name that is taken gains a number. */
sf_tidy_column *sf_tidy_add(sf_tidy *table, const char *name, sf_strided values);

/* A column of labels, from `offset` on. Null labels are the places themselves, from `offset`. */
sf_tidy_column *sf_tidy_add_labels(sf_tidy *table, const char *name, size_t axis,
                                   const sf_record *labels, size_t offset);

/* A zeroed list that lives as long as the table. */
sf_record *sf_tidy_scratch(sf_tidy *table, sf_record_kind kind, size_t count);

/* An array that runs along the axes whose bits are set in `axes`, if they have these extents. Its
 * `array` is null if it is of another size. */
sf_strided sf_strided_along(const sf_record *array, unsigned axes, const sf_places *extents);

/* Both are borrowed, and "" if there is none. Times are then spelled as dates. */
void sf_tidy_set_units(sf_tidy_column *column, const char *units, const char *calendar);

/* For the last column, which has `values` already. */
void sf_tidy_add_intercepts(sf_tidy *table, sf_strided intercepts);

/* The column of that measure which is no label, or null. */
const sf_tidy_column *sf_tidy_find(const sf_tidy *table, const char *name);

/* The first column that labels an axis, or null. */
const sf_tidy_column *sf_tidy_labels_of(const sf_tidy *table, size_t axis);

bool sf_tidy_varies(const sf_tidy *table, const sf_tidy_column *column, size_t axis);

size_t sf_tidy_rows(const sf_tidy *table);
sf_places sf_tidy_places(const sf_tidy *table, size_t row);

/* Brings `count` places of the first axis into memory, for one column or for all. Cells of other
 * places may then read as missing. */
sf_status sf_tidy_fetch_column(const sf_tidy_column *column, size_t first, size_t count,
                               sf_error *error);
sf_status sf_tidy_fetch(const sf_tidy *table, size_t first, size_t count, sf_error *error);

/* Frees what was fetched. */
void sf_tidy_release_column(const sf_tidy_column *column);

/* How many places to fetch at a time, in order to go through a long table. */
size_t sf_tidy_step(const sf_tidy *table);

/* A missing value is the double NaN. */
typedef struct {
    sf_record_kind kind;
    union {
        double number;
        int64_t integer;
        const char *text;
    };
} sf_tidy_cell;

sf_tidy_cell sf_tidy_cell_at(const sf_tidy *table, const sf_tidy_column *column,
                             const sf_places *places);

/* NaN for text, and for a null column. */
double sf_tidy_number(const sf_tidy *table, const sf_tidy_column *column, const sf_places *places);

enum { SF_SPELLING_BYTES = 64 };

/* A cell that is no text: with all its digits, or as a date, or as "" if it is missing. Returns the
 * length. */
size_t sf_tidy_spell(const sf_tidy_column *column, sf_tidy_cell cell, char text[SF_SPELLING_BYTES]);

/* A label as people read it, for the caller to free. It may be "(missing)". */
char *sf_tidy_label(const sf_tidy *table, const sf_tidy_column *column, const sf_places *places);

#endif
