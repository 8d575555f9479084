/* How many rows pass a table's filter, and where they lie. Nothing here is collective. */
#ifndef SF_ROWS_CHOSEN_H
#define SF_ROWS_CHOSEN_H

#include "table/table.h"

enum { SF_CHOSEN_SPANS = 256 };

typedef struct {
    sf_row input[SF_CHOSEN_SPANS]; /* in equal spans of the input's blocks */
    sf_row validation;             /* in the validation files */
} sf_chosen_rows;

/* The span that a row of the input is in. */
size_t sf_chosen_span(const sf_table *table, sf_row row);

/* In these two, a null `chosen` stands for all rows. */
sf_row sf_chosen_count(const sf_chosen_rows *chosen, const sf_table *table, sf_section section);

/* The most that one of `ranks` ranks gets, when each takes consecutive blocks of both sections. */
double sf_chosen_on_a_rank(const sf_chosen_rows *chosen, const sf_table *table, size_t ranks);

#endif
