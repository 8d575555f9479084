/* What a column's numbers stand for, on which all partitions must agree. Not collective. */
#ifndef SF_TABLE_MEANING_H
#define SF_TABLE_MEANING_H

#include <stdbool.h>

/* The last two are the names of a matrix's dimensions. */
typedef enum { SF_UNITS, SF_CALENDAR, SF_ROW_DIMENSION, SF_COLUMN_DIMENSION, SF_FACETS } sf_facet;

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
