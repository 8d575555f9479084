/* Computes the derived columns of tiles. Each thread has its own deriver. Not collective. */
#ifndef SF_ROWS_DERIVER_H
#define SF_ROWS_DERIVER_H

#include "rows/tile.h"

typedef struct sf_deriver sf_deriver;

/* For a table that has formulas. `wanted` is [the schema's width], and gains the working columns
 * that the wanted ones and the filter need. The deriver borrows it. */
sf_deriver *sf_deriver_create(const sf_table *table, const sf_kernels *kernels, bool *wanted);

/* Accepts null. */
void sf_deriver_destroy(sf_deriver *deriver);

/* An estimate of its memory. */
double sf_deriver_bytes(const sf_table *table);

/* Text sources and text results hold numbers in this dictionary. */
sf_dictionary *sf_deriver_texts(sf_deriver *deriver);

/* Between tiles. Keeps the dictionary small. */
void sf_deriver_trim(sf_deriver *deriver);

/* Fills the filter and the wanted derived columns of a tile whose sources have been read. */
void sf_deriver_run(sf_deriver *deriver, sf_tile *tile);

/* Fills the cells of a derived column that is copied. A text's number becomes its length. */
sf_status sf_deriver_copy(sf_deriver *deriver, sf_tile *tile, size_t column, sf_error *error);

#endif
