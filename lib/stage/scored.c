#include "stage/scored.h"

#include "core/bits.h"

/* A row's hash is summed in pieces, so that no sum outgrows a count. */
enum { ROWS, FIRST_PIECE, PIECE_BITS = 16, PIECE_MASK = (1 << PIECE_BITS) - 1 };

void sf_scored_fold(const sf_table *table, const sf_rows *rows, const double *marks,
                    int64_t counts[SF_SCORED_COUNTS])
{
    const sf_tile *tile = rows->tile;
    const sf_schema *schema = &table->schema;
    /* Validation files are numbered from their own start, so that the input's length is no part. */
    const sf_row first = tile->first_row - table->rows[rows->section].begin;
    for (size_t r = 0; r < tile->rows; r++) {
        if (marks[r] == 0) continue;
        uint64_t hash = sf_mix(sf_random(0, (uint64_t)first + r) + sf_key_of(rows->validation[r]));
        for (size_t c = schema->target; c < schema->target + schema->target_count; c++)
            hash = sf_mix(hash + sf_key_of(sf_tile_column(tile, c)[r]));
        counts[ROWS]++;
        for (size_t i = FIRST_PIECE; i < SF_SCORED_COUNTS; i++, hash >>= PIECE_BITS)
            counts[i] += (int64_t)(hash & PIECE_MASK);
    }
}

bool sf_scored_is_whole(const int64_t counts[SF_SCORED_COUNTS], int64_t row_count)
{
    return counts[ROWS] == row_count;
}

int64_t sf_scored_digest(const int64_t counts[SF_SCORED_COUNTS])
{
    uint64_t digest = 0;
    for (size_t i = 0; i < SF_SCORED_COUNTS; i++) digest = sf_random(digest, (uint64_t)counts[i]);
    return (int64_t)(digest >> 11); /* so that a double or JSON holds it exactly */
}
