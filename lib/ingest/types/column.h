/* A column's type, decided from all of its cells. */
#ifndef SF_INGEST_TYPES_COLUMN_H
#define SF_INGEST_TYPES_COLUMN_H

#include "ingest/types/cells.h"
#include "ingest/types/missing.h"
#include "table/write/writer.h"

/* Longer text is of variable length. */
enum { SF_WIDEST_TEXT = 1024 };

/* A type that the user has chosen. Of two choices for a column, the later one here wins. */
typedef enum {
    SF_AS_FOUND,
    SF_AS_FLOAT,
    SF_AS_INTEGER,
    SF_AS_DATE,
    SF_AS_BOOLEAN,
    SF_AS_TEXT,
    SF_CHOSEN_TYPES
} sf_chosen_type;

/* The option that chooses each, without its dashes. */
extern const char *const sf_type_options[SF_CHOSEN_TYPES];

/* Starts with a name and zeros. */
typedef struct {
    const char *name;
    sf_chosen_type chosen;
    const sf_stored_dataset *like; /* the same column in an earlier import, or null */
    sf_missing missing;

    uint64_t counts[SF_CELL_KINDS], row_count, text_bytes;
    uint64_t bare_exponent_count;
    size_t longest;
    unsigned traits;
    char *examples[SF_CELL_TRAITS]; /* where each trait first appears, as the start of a message */
    unsigned first_row_traits;      /* those that the first row has */
    char *only_word;                /* null once two words differ */
    bool has_varied_words;
    bool has_marks; /* some number has a point or a comma */

    sf_cell_trait kind; /* once decided: a number, a date, a boolean or a word */
    sf_stored_dataset stored;
    char *missing_words, *kept_words; /* which `stored` borrows */
} sf_csv_column;

void sf_csv_column_clear(sf_csv_column *column);

/* Whether the user or an earlier import has made it so. `type` is text or boolean. */
bool sf_csv_column_must_be(const sf_csv_column *column, sf_chosen_type type);

/* What the cells so far make the column: a number, a date, a boolean or a word. */
sf_cell_trait sf_csv_column_kind(const sf_csv_column *column);

/* The example of a cell, such as 00123 or 12E3, that shows the column's numbers to be codes; or
 * null. */
const char *sf_csv_column_code(const sf_csv_column *column);

/* Sets `kind` and `stored`, given a settled notation. Cells that do not fit are SF_INVALID. */
sf_status sf_csv_column_decide(sf_csv_column *column, const sf_notation *notation, sf_error *error);

#endif
