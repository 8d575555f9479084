/* What a table needs to know of the columns that no partition stores: their names and kinds, and
 * the stored columns that they come from. Whoever computes them provides it. Not collective. */
#ifndef SF_TABLE_COLUMNS_DERIVATION_H
#define SF_TABLE_COLUMNS_DERIVATION_H

#include "table/source/source.h"

typedef struct {
    const char *name; /* a condition has that of its setting; null where there is no condition */
    sf_kind kind;
    bool is_integer;
    sf_strings sources; /* the stored columns that it depends on, directly or not */
    sf_strings parents; /* likewise, the derived ones */
    sf_error obstacle;  /* why partitions that are to be scored cannot give it */
} sf_derived_column;

/* The first member of its provider's own structure. */
typedef struct sf_derivation {
    sf_derived_column *columns; /* one for each definition of the selection */
    size_t count;
    sf_dictionary names; /* of the same, composed */
    sf_derived_column holdout, filter;
    sf_strings mentioned; /* all names in the expressions, known before any partition is open */

    /* Fills in the above from the columns of one partition, or refuses a mistake. */
    sf_status (*outline)(struct sf_derivation *derivation, const sf_source *source,
                         sf_error *error);
    void (*destroy)(struct sf_derivation *derivation);
} sf_derivation;

/* The index of the derived column of that name in any Unicode form, or SF_NOT_FOUND. */
size_t sf_derivation_find(const sf_derivation *derivation, const char *name);

#endif
