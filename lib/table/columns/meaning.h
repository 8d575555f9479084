/* What a column's numbers stand for, on which all partitions must agree. Not collective. */
#ifndef SF_TABLE_COLUMNS_MEANING_H
#define SF_TABLE_COLUMNS_MEANING_H

#include <stdbool.h>

typedef enum {
    SF_UNITS,
    SF_CALENDAR,
    SF_ROW_DIMENSION, /* of a matrix, by name */
    SF_COLUMN_DIMENSION,
    SF_PACKING, /* one of the two below */
    SF_FACETS
} sf_facet;

/* Format 1 did not unpack HDF-EOS or the sources of virtual datasets. A column that has such a
 * packing is the first, and every column of that format's results is the second. */
#define SF_UNPACKED "unpacked"
#define SF_AS_STORED "as stored"

/* Starts as {0}. A facet that is not known is null, and agrees with anything. */
typedef struct {
    char *facets[SF_FACETS];
} sf_meaning;

/* Sets a facet to a copy of `text`, unless it is known already, or `text` is null or empty. */
void sf_meaning_learn(sf_meaning *meaning, sf_facet facet, const char *text);

/* The same for all facets. */
void sf_meaning_adopt(sf_meaning *meaning, const sf_meaning *other);

void sf_meaning_clear(sf_meaning *meaning);

/* For a message: `own` is such as "the units 'km'", and `other` such as "'m'". */
typedef struct {
    char own[256], other[256];
    const char *remedy;
} sf_conflict;

/* Sets `conflict` if there is one. Dimensions may have any names, but not in exchanged places. */
bool sf_meanings_conflict(const sf_meaning *own, const sf_meaning *other, sf_conflict *conflict);

#endif
