/* From stored cells to a tile's column: missing values, packing, levels and copies. */
#ifndef SF_ROWS_DECODE_H
#define SF_ROWS_DECODE_H

#include "rows/tile.h"

typedef struct {
    const sf_column *column;
    const sf_field *field;
    const char *rows; /* of the field's dataset */
    size_t count;
    sf_dictionary *levels; /* or null */
    bool learns;
    const uint64_t *row_keys; /* [count], or null for no hash */
    double *values;           /* [count]; floats are there already, as stored */
    char *cells;              /* [count][size], or null */
} sf_decoding;

/* Returns how many rows it decoded, which after a failure is the row at fault. */
size_t sf_decode(const sf_decoding *decoding, const sf_kernels *kernels, uint64_t *hash,
                 sf_error *error);

#endif
