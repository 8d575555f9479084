#include "rows/tile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* The longest run of sparse columns that are not wanted. */
static sf_range find_hollow(const sf_schema *schema, const bool *wanted)
{
    sf_range longest = {0, 0}, run = {0, 0};
    for (; run.end < (int64_t)schema->feature_count; run.end++) {
        if (wanted[run.end] || !schema->columns[run.end].is_sparse)
            run.begin = run.end + 1;
        else if (run.end - run.begin >= longest.end - longest.begin)
            longest = (sf_range){run.begin, run.end + 1};
    }
    return longest;
}

/* The first column from `c` on that is not hollow. */
static size_t solid_from(const sf_tile *tile, size_t c)
{
    return (int64_t)c == tile->hollow.begin ? (size_t)tile->hollow.end : c;
}

sf_tile sf_tile_create(const sf_table *table, size_t columns, const bool *wanted)
{
    const size_t stride = sf_tile_stride(table), bytes = stride * sizeof(double);
    const sf_tile tile = {
        .stride = stride,
        .values = sf_allocated(aligned_alloc(SF_LANES * sizeof(double), columns * bytes)),
        .remainders = sf_alloc(columns, sizeof(double *)),
        .hollow = find_hollow(&table->schema, wanted)};
    for (size_t c = solid_from(&tile, 0); c < columns; c = solid_from(&tile, c + 1))
        memset(tile.values + c * stride, 0, bytes);
    return tile;
}

void sf_tile_free(sf_tile *tile, size_t columns)
{
    for (size_t c = 0; c < columns; c++) free(tile->remainders[c]);
    free(tile->remainders);
    free(tile->entries.items);
    free(tile->values);
}

void sf_tile_reset(sf_tile *tile, size_t columns, sf_row first_row, size_t rows)
{
    tile->first_row = first_row;
    tile->rows = rows;
    tile->padded = sf_round_up(rows, SF_LANES);
    tile->entries.count = 0;
    for (size_t c = solid_from(tile, 0); c < columns; c = solid_from(tile, c + 1)) {
        free(tile->remainders[c]);
        tile->remainders[c] = NULL;
        for (size_t r = rows; r < tile->padded; r++) tile->values[c * tile->stride + r] = NAN;
    }
}
