/* Some consecutive rows of a table, as columns of doubles. */
#ifndef SF_ROWS_TILE_H
#define SF_ROWS_TILE_H

#include "kernels/kernels.h"
#include "table/sparse/entries.h"
#include "table/table.h"

/* In a column with levels: a value that the dictionary does not hold. */
#define SF_UNKNOWN_LEVEL (-1.0)

/* A missing value is NaN, as is the padding. A column with levels holds their numbers, and a copied
 * text column holds its lengths. Under a filter a tile has only the chosen rows, which may be none.
 */
typedef struct sf_tile {
    sf_row first_row;    /* of those that it was chosen from; see sf_tile_row */
    size_t rows, padded; /* the second is a multiple of SF_LANES */
    size_t stride;
    double *values; /* [columns][stride] */
    char **cells;   /* [columns][rows][size] for copied columns, in their settled type; text is not
                       padded */

    /* [columns][padded] What rounding took from integers beyond 2⁵³: a cell is its value plus its
     * remainder. A column's is null if it lost nothing in this tile. */
    double **remainders;

    /* The stored values of the wanted columns that are is_sparse, among which there may be others.
     * Only the tile before any filter has them. In a pass that takes_entries they are all that
     * such a column has. */
    sf_sparse_entries entries;
    sf_range hollow; /* columns of that kind, whose values are neither cleared nor padded */

    /* Both are null without a filter. In the tile as it was before, levels have no numbers yet, so
     * such a column tells only which cells are missing. */
    const uint16_t *offsets; /* [rows] from the first row */
    const struct sf_tile *unfiltered;

    /* A key of text holds numbers in one of these, by whether it is stored or derived. They mean
     * something in this tile only, and one text may have several. */
    const sf_dictionary *key_texts, *derived_texts;

    /* [formulas] Those of sf_vector, for the rows before any filter. Null without formulas. */
    const uint8_t **flags;
} sf_tile;

/* The global number of a row, which no filter changes. */
static inline sf_row sf_tile_row(const sf_tile *tile, size_t r)
{
    return tile->first_row + (sf_row)(tile->offsets ? tile->offsets[r] : r);
}

static inline const sf_tile *sf_tile_unfiltered(const sf_tile *tile)
{
    return tile->unfiltered ? tile->unfiltered : tile;
}

static inline const double *sf_tile_column(const sf_tile *tile, size_t column)
{
    return tile->values + column * tile->stride;
}

/* Of a whole number or NaN, and its remainder. */
static inline bool sf_fits_int64(double value, double remainder)
{
    const long double exact = (long double)value + remainder;
    return exact >= -0x1p63L && exact < 0x1p63L;
}

/* A power of two would make the columns alias in the cache. */
static inline size_t sf_tile_stride(const sf_table *table)
{
    return table->tile_rows + SF_LANES;
}

/* A tile of the table with room for so many columns and their remainders, but no cells. Only
 * the `wanted` ones, [columns], will be filled. */
sf_tile sf_tile_create(const sf_table *table, size_t columns, const bool *wanted);
void sf_tile_free(sf_tile *tile, size_t columns);

/* Makes way for `rows` rows: drops the remainders, and sets the padding. */
void sf_tile_reset(sf_tile *tile, size_t columns, sf_row first_row, size_t rows);

#endif
