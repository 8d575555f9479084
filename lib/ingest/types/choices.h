/* What the user's options, and the earlier import of --like, say about single columns. */
#ifndef SF_INGEST_TYPES_CHOICES_H
#define SF_INGEST_TYPES_CHOICES_H

#include "ingest/types/column.h"

typedef struct {
    sf_strings typed[SF_CHOSEN_TYPES]; /* names or globs */
    sf_strings missing, not_missing;   /* each WORD, or COLUMN:WORD */
} sf_csv_column_choices;

/* Applies the choices to the columns, which have these names and have observed nothing yet. A
 * column that does not exist, or a type that contradicts --like, is SF_INVALID. */
sf_status sf_csv_column_choices_apply(const sf_csv_column_choices *choices, const sf_strings *names,
                                      sf_csv_column *columns, sf_error *error);

void sf_csv_column_choices_clear(sf_csv_column_choices *choices);

#endif
