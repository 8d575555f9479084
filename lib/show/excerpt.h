/* Parts of tidy tables, for people. Nothing here is collective. */
#ifndef SF_SHOW_EXCERPT_H
#define SF_SHOW_EXCERPT_H

#include "show/show.h"
#include "show/tidy/table.h"

typedef struct {
    const sf_tidy *table;
    const char *measures; /* a list of those to print, or null for all */

    /* Axes that are not 0. The first stays at `fixed_place`. Each place of the second is a
     * column of the one measure. */
    size_t fixed_axis, spread_axis;
    size_t fixed_place;

    size_t most_rows;   /* of a longer table, only the first and the last are printed */
    const size_t *rows; /* or else these rows of the whole table, [most_rows] */
} sf_excerpt;

/* Returns whether it left nothing out. */
bool sf_show_excerpt(const sf_printer *out, const sf_excerpt *excerpt, sf_error *error);

#endif
