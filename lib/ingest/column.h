/* A column's type, decided from all of its cells. */
#ifndef SF_INGEST_COLUMN_H
#define SF_INGEST_COLUMN_H

#include "ingest/cells.h"
#include "table/writer.h"

/* Starts with a name and zeros. */
typedef struct {
    const char *name;
    bool as_text, as_float;        /* the user's choice */
    const sf_stored_dataset *like; /* the same column in an earlier import, or null */

    uint64_t counts[SF_CELL_KINDS], row_count, text_bytes;
    size_t longest;
    unsigned traits;
    char *examples[SF_CELL_TRAITS]; /* where each trait first appears, as the start of a message */
    char *only_word;                /* null once two words differ */

    sf_cell_trait kind; /* once decided: a number, a date, a boolean or a word */
    sf_stored_dataset stored;
} sf_column;

void sf_column_clear(sf_column *column);

void sf_column_observe(sf_column *column, const char *text, const sf_notation *notation,
                       const char *file, uint64_t line);

/* What the cells so far make the column: a number, a date, a boolean or a word. */
sf_cell_trait sf_column_kind(const sf_column *column);

/* Sets `kind` and `stored`, given a settled notation. Cells that do not fit are SF_INVALID. */
sf_status sf_column_decide(sf_column *column, const sf_notation *notation, sf_error *error);

#endif
