#include "rows/tile.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

sf_tile sf_tile_create(const sf_table *table, size_t columns)
{
    const size_t stride = sf_tile_stride(table);
    return (sf_tile){.stride = stride,
                     .values = sf_alloc_aligned(columns * stride, sizeof(double)),
                     .remainders = sf_alloc(columns, sizeof(double *))};
}

void sf_tile_free(sf_tile *tile, size_t columns)
{
    for (size_t c = 0; c < columns; c++) free(tile->remainders[c]);
    free(tile->remainders);
    free(tile->values);
}

void sf_tile_reset(sf_tile *tile, size_t columns, sf_row first_row, size_t rows)
{
    tile->first_row = first_row;
    tile->rows = rows;
    tile->padded = sf_round_up(rows, SF_LANES);
    for (size_t c = 0; c < columns; c++) {
        free(tile->remainders[c]);
        tile->remainders[c] = NULL;
    }
    for (size_t r = rows; r < tile->padded; r++)
        for (size_t c = 0; c < columns; c++) tile->values[c * tile->stride + r] = NAN;
}
