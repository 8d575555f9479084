/* Tiles of a table, as columns of doubles. Each thread has its own reader. Not collective. */
#ifndef SF_ROWS_READER_H
#define SF_ROWS_READER_H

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

typedef struct {
    const bool *wanted; /* [columns]; the others hold nothing */

    /* Indexed by column, or null to leave every level unknown. A cell is sought as it is, and then
     * by its key: see level_keys.h. A numeric level's word is its double. */
    sf_dictionary *levels;
    bool learns; /* unknown levels are added, so the dictionaries are this reader's alone */

    /* [partitions], or null. Each gains a hash of the wanted cells and their rows in the partition.
     * Hashes add, so they depend on no order or cut. Readers may share the array. */
    uint64_t *digests;
} sf_read_plan;

typedef struct sf_reader sf_reader;

sf_reader *sf_reader_create(sf_table *table, const sf_kernels *kernels, sf_read_plan plan);

/* An estimate of one reader's memory. */
double sf_reader_bytes(const sf_table *table);

/* Accepts null. */
void sf_reader_destroy(sf_reader *reader);

/* Reads at most tile_rows rows of one section. The tile is valid until the next call. Returns null
 * on failure. */
const sf_tile *sf_reader_read(sf_reader *reader, sf_range rows, sf_error *error);

#endif
