/* What one cell could be, before its column's type is known. */
#ifndef SF_INGEST_CELLS_H
#define SF_INGEST_CELLS_H

#include "core/text.h"
#include "ingest/dates.h"

/* How a table spells its values. What the user leaves open is settled from the cells. */
typedef struct {
    char decimal_mark; /* '.' or ','; 0 while it is open */
    sf_date_order date_order;
    sf_strings missing; /* further words for a missing value */
} sf_notation;

typedef enum {
    /* A cell is of exactly one of these kinds. */
    SF_CELL_MISSING,
    SF_CELL_NUMBER,
    SF_CELL_DATE,
    SF_CELL_BOOLEAN,
    SF_CELL_DRESSED_NUMBER, /* $5, 12 kg, or 1,5 where the mark is a point */
    SF_CELL_UNREAD_DATE,    /* 3/4/20, or 31/1/2020 where months come first */
    SF_CELL_WORD,
    SF_CELL_KINDS,
    /* It may have any of the other traits. */
    SF_CELL_IDENTIFIER = SF_CELL_KINDS, /* 00123, or more digits than an int64 holds */
    SF_CELL_LARGE,                      /* whole, and beyond 2⁵³ */
    SF_CELL_INEXACT,                    /* digits alone, which no double holds */
    SF_CELL_PADDED,                     /* 038.9, or an identifier */
    SF_CELL_POINT_FRACTION,             /* not whole, if the mark is a point */
    SF_CELL_COMMA_FRACTION,
    SF_CELL_NEEDS_POINT, /* 1.5 */
    SF_CELL_NEEDS_COMMA,
    SF_CELL_DOUBTFUL_POINT, /* 1.234 */
    SF_CELL_DOUBTFUL_COMMA,
    SF_CELL_NEEDS_DAY_FIRST, /* 31/1/2020 */
    SF_CELL_NEEDS_MONTH_FIRST,
    SF_CELL_DOUBTFUL_ORDER, /* 3/4/2020 */
    SF_CELL_TRAITS
} sf_cell_trait;

typedef struct {
    sf_cell_trait kind;
    unsigned traits; /* bit t for trait t, the kind included */
} sf_cell;

/* With `literal`, NA, null and their like are ordinary words. */
bool sf_cell_is_missing(const char *text, const sf_notation *notation, bool literal);

bool sf_cell_read_boolean(const char *text, bool *value);

sf_cell sf_cell_examine(const char *text, const sf_notation *notation);

#endif
