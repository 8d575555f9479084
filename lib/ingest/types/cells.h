/* What one cell could be, before its column's type is known. */
#ifndef SF_INGEST_TYPES_CELLS_H
#define SF_INGEST_TYPES_CELLS_H

#include "core/dates.h"

typedef struct {
    const char *text;
    bool bare; /* it had no quotes */
} sf_csv_cell;

/* How a table spells its values. What the user leaves open is settled from the cells. */
typedef struct {
    char decimal_mark; /* '.' or ','; 0 while it is open */
    sf_date_order date_order;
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
    SF_CELL_OVERFLOW,                   /* an identifier of the second sort */
    SF_CELL_FINITE,                     /* any number but inf */
    SF_CELL_SIGN_OR_MARK,               /* -1, 1.5 or 1e+05, which no code looks like */
    SF_CELL_BARE_EXPONENT,              /* 1E5 or 12E3: digits, E and digits */
    SF_CELL_EXPONENT_CODE,              /* 12E3, which is not how programs write a number */
    SF_CELL_NONE,                       /* the word None, which is Python's missing value */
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

/* Besides true and false, this takes T, yes, y and 1, and their opposites, in any letter case. */
bool sf_cell_read_boolean(const char *text, bool *value);

/* Only empty cells and the usual words are missing, and only true and false are booleans. */
sf_cell sf_cell_examine(const char *text, const sf_notation *notation);

/* The same, for a cell that is known not to be missing. */
sf_cell sf_cell_examine_present(const char *text, const sf_notation *notation);

#endif
