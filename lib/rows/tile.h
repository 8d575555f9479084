/* Some consecutive rows of a table, as columns of doubles. */
#ifndef SF_ROWS_TILE_H
#define SF_ROWS_TILE_H

#include "kernels/kernels.h"
#include "table/table.h"

/* In a column with levels: a value that the dictionary does not hold. */
#define SF_UNKNOWN_LEVEL (-1.0)

/* A missing value is NaN, as is the padding. A column with levels holds their numbers, and a copied
 * text column holds its lengths. */
typedef struct {
    sf_row first_row;
    size_t rows, padded; /* the second is a multiple of SF_LANES */
    size_t stride;
    double *values; /* [columns][stride] */
    char **cells;   /* [columns][rows][size] for copied columns, in their settled type; text is not padded */

    /* [columns][padded] What rounding took from integers beyond 2⁵³: a cell is its value plus its
     * remainder. A column's is null if it lost nothing in this tile. */
    double **remainders;
} sf_tile;

static inline const double *sf_tile_column(const sf_tile *tile, size_t column)
{
    return tile->values + column * tile->stride;
}

/* A power of two would make the columns alias in the cache. */
static inline size_t sf_tile_stride(const sf_table *table)
{
    return table->tile_rows + SF_LANES;
}

#endif
