#include "model/scored.h"

#include "core/bits.h"

/* 18 bits from each half of a row's hash are summed, so that no sum outgrows a count. */
enum { ROWS, LOWER_SUM, UPPER_SUM };
static const uint64_t summed_bits = UINT64_C(0x0003ffff0003ffff);
_Static_assert(SF_MAX_TILE_ROWS <= 1 << 14, "a tile's two sums share one word");

/* A cheap step, which a last sf_mix makes up for. Zeros of both signs count alike. */
static uint64_t stir(uint64_t hash, double value)
{
    hash *= UINT64_C(0x9e3779b97f4a7c15);
    return (hash << 32 | hash >> 32) ^ sf_bits_of(value + 0.0);
}

void sf_scored_fold(const sf_table *table, const sf_rows *rows, const double *marks,
                    int64_t counts[SF_SCORED_COUNTS])
{
    const sf_tile *tile = rows->tile;
    const sf_schema *schema = &table->schema;
    /* Without a branch, which rows held out at random would defeat. */
    uint16_t marked[SF_MAX_TILE_ROWS] = {0};
    size_t count = 0;
    for (size_t r = 0; r < tile->rows; r++) {
        marked[count] = (uint16_t)r;
        count += marks[r] != 0;
    }

    /* Validation files are numbered from their own start, so that the input's length is no part. */
    const sf_row first = table->rows[rows->section].begin;
    uint64_t hashes[SF_MAX_TILE_ROWS], sums = 0;
    for (size_t i = 0; i < count; i++)
        hashes[i] =
            stir((uint64_t)(sf_tile_row(tile, marked[i]) - first), rows->validation[marked[i]]);
    for (size_t c = schema->target; c < schema->target + schema->target_count; c++) {
        const double *targets = sf_tile_column(tile, c);
        for (size_t i = 0; i < count; i++) hashes[i] = stir(hashes[i], targets[marked[i]]);
    }
    for (size_t i = 0; i < count; i++) sums += sf_mix(hashes[i]) & summed_bits;
    counts[ROWS] += (int64_t)count;
    counts[LOWER_SUM] += (uint32_t)sums;
    counts[UPPER_SUM] += (int64_t)(sums >> 32);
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
