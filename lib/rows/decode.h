/* From stored cells to a tile's column: missing values, packing, levels and copies. */
#ifndef SF_ROWS_DECODE_H
#define SF_ROWS_DECODE_H

#include "rows/memo.h"
#include "rows/tile.h"

typedef struct {
    const sf_column *column;
    const sf_field *field;
    const char *rows; /* of the field's dataset */
    size_t count;
    sf_dictionary *levels; /* or null */
    bool learns;

    /* If it is set, levels get no numbers, and a text becomes its number in `texts`. A source of
     * formulas is entered by its key, and any other text as it is. A key column's
     * texts are appended, by their keys. */
    sf_dictionary *texts;
    bool is_source;

    sf_memo *memo; /* of a text column; it must be cleared when the field or a dictionary's numbers
                      change */

    const uint64_t *row_keys; /* [count], or null for no hash */
    double *values;           /* [count]; numbers are there already, as stored */
    char *cells;              /* [count][size], or null */
} sf_decoding;

/* Whether sf_decode would only take the digest of the column's values. */
bool sf_decodes_as_stored(const sf_column *column, const sf_field *field);

/* Returns how many rows it decoded, which after a failure is the row at fault. */
size_t sf_decode(const sf_decoding *decoding, const sf_kernels *kernels, uint64_t *hash,
                 sf_error *error);

/* Gives numbers to the levels of a column that was derived, or decoded with `texts`. It needs no
 * field, and returns as sf_decode does. `remainders` may be null. */
size_t sf_decode_levels(const sf_decoding *decoding, const double *remainders, sf_error *error);

/* A hash that a double holds exactly. It stands for the text of a [validation] group. */
static inline double sf_text_number(sf_word word)
{
    return (double)(word.hash >> 11);
}

/* Whether a dictionary that is needed for only one tile at a time should be emptied. */
enum { SF_MOST_TEXTS = 1 << 15, SF_MOST_TEXT_BYTES = 1 << 20 };
static inline bool sf_texts_are_many(const sf_dictionary *texts)
{
    return texts->count > SF_MOST_TEXTS || texts->pool.size > SF_MOST_TEXT_BYTES;
}

#endif
