#include "stats/sparse.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "stats/tally.h"

/* The sums of a column but the first, which is its weight. */
enum { TERMS = SUMS_PER_COLUMN - 1, LOOKAHEAD = 16 };

/* Of one column's entries in a tile; one line of the cache. */
typedef struct {
    double terms[TERMS];
    double least, greatest;
    uint32_t count;
    uint32_t place; /* 1 more than that among the columns that are made dense, or 0 */
} entry_sums;

static const entry_sums no_entries = {.least = INFINITY, .greatest = -INFINITY};

/* The lane's sums are too large for the cache. So tiles add theirs to these first, without any
 * rounding: a sum is cut into multiples of 2^16, 2^−24, 2^−64 and 2^−104, each of at most 40 bits,
 * and a double holds the total of MOST_TILES such parts. Adding a cutter rounds to its unit. */
enum { PARTS = 4, MOST_TILES = 1 << 12 };
static const double cutters[PARTS] = {0x1.8p68, 0x1.8p28, 0x1.8p-12, 0x1.8p-52};
static const double largest_sum = 0x1p56;

typedef struct {
    double parts[PARTS][TERMS];
    double least, greatest;
    int64_t entries;
    int64_t dense_rows; /* that went to the lane at once */
} pending_sums;

static const pending_sums nothing_pending = {.least = INFINITY, .greatest = -INFINITY};

struct sf_sparse_stats {
    sf_tally *lane;
    size_t width;
    uint32_t *indices; /* [width] in the lane, or UINT32_MAX for a column that is not sparse */
    entry_sums *sums;  /* [width] */
    uint32_t *touched; /* [width + LOOKAHEAD] the columns that have entries in the tile */
    size_t touched_count;

    /* Since the lane was settled. */
    int64_t tiles, rows;
    sf_sums weight;        /* of those rows */
    pending_sums *pending; /* [width] */
};

sf_sparse_stats *sf_sparse_stats_create(const sf_schema *schema, const size_t *columns,
                                        size_t count, sf_tally *lane)
{
    const size_t width = sf_schema_width(schema);
    sf_sparse_stats *self = sf_alloc(1, sizeof *self);
    *self = (sf_sparse_stats){lane,
                              width,
                              .indices = sf_alloc(width, sizeof *self->indices),
                              .sums = sf_alloc_pages(width * sizeof *self->sums),
                              .touched = sf_alloc(width + LOOKAHEAD, sizeof *self->touched),
                              .weight = sf_sums_create(1, SUM_BINS),
                              .pending = sf_alloc_pages(width * sizeof *self->pending)};
    for (size_t c = 0; c < width; c++) {
        self->indices[c] = UINT32_MAX;
        self->sums[c] = no_entries;
        self->pending[c] = nothing_pending;
    }
    for (size_t i = 0; i < count; i++)
        if (schema->columns[columns[i]].is_sparse) self->indices[columns[i]] = (uint32_t)i;
    return self;
}

void sf_sparse_stats_destroy(sf_sparse_stats *stats)
{
    if (!stats) return;
    sf_sums_free(&stats->weight);
    free(stats->indices);
    free(stats->sums);
    free(stats->touched);
    free(stats->pending);
    free(stats);
}

/* A tile as its entries see it, whose rows are those before any filter. */
typedef struct {
    const sf_tile *tile;
    const sf_sparse_entries *entries;
    double weights[SF_MAX_TILE_ROWS];  /* 0 for a row that is not folded */
    uint16_t chosen[SF_MAX_TILE_ROWS]; /* the place of such a row in the tile */
    double total_weight, sign;
    int64_t row_count; /* that are folded */
} weighed_rows;

static void weigh_rows(const sf_tile *tile, const double *weights, double sign, weighed_rows *rows)
{
    const sf_tile *all = sf_tile_unfiltered(tile);
    rows->tile = tile;
    rows->entries = &all->entries;
    rows->sign = sign;
    rows->total_weight = 0;
    rows->row_count = 0;
    memset(rows->weights, 0, all->rows * sizeof *rows->weights);
    for (size_t r = 0; r < tile->rows; r++) {
        const size_t offset = tile->offsets ? tile->offsets[r] : r;
        if (weights && weights[r] <= 0) continue;
        rows->total_weight += rows->weights[offset] = weights ? weights[r] : 1;
        rows->chosen[offset] = (uint16_t)r;
        rows->row_count++;
    }
}

static void sum_entries(sf_sparse_stats *self, const weighed_rows *rows)
{
    const sf_sparse_entry *entries = rows->entries->items;
    const size_t count = rows->entries->count;
    entry_sums *restrict all = self->sums;
    uint32_t *restrict touched = self->touched;
    for (size_t i = 0; i < count; i++) {
        if (i + LOOKAHEAD < count) __builtin_prefetch(&all[entries[i + LOOKAHEAD].column], 1);
        const double x = entries[i].value, w = rows->weights[entries[i].row];
        if (w == 0 || x == 0) continue;
        entry_sums *sums = &all[entries[i].column];
        const double square = x * x;
        const double terms[TERMS] = {w * x, w * square, w * x * square, w * square * square,
                                     fabs(w * x)};
        for (size_t k = 0; k < TERMS; k++) sums->terms[k] += terms[k];
        sums->least = sums->least < x ? sums->least : x;
        sums->greatest = sums->greatest > x ? sums->greatest : x;
        *touched = entries[i].column;
        touched += sums->count++ == 0;
    }
    self->touched_count = (size_t)(touched - self->touched);
}

/* Sums about 0 lose digits where the mean is four deviations away, which takes a column with
 * hardly any zeros. A missing value makes the sums NaN. */
static bool needs_dense_fold(const entry_sums *sums, double total_weight)
{
    const double sum = sums->terms[0], squares = sums->terms[1];
    const double largest = sums->greatest > -sums->least ? sums->greatest : -sums->least;
    return !(16 * sum * sum <= 15 * squares * total_weight) || needs_rescaling(largest);
}

static void add_to_lane(sf_sparse_stats *self, size_t column, const double terms[TERMS])
{
    for (size_t k = 0; k < TERMS; k++)
        sf_sums_add(&self->lane->sums, SUMS_PER_COLUMN * self->indices[column] + 1 + k, terms[k]);
}

static void deposit(sf_sparse_stats *self, size_t column, double sign)
{
    const entry_sums *restrict sums = &self->sums[column];
    pending_sums *restrict pending = &self->pending[column];
    pending->entries += sums->count;
    pending->least = pending->least < sums->least ? pending->least : sums->least;
    pending->greatest = pending->greatest > sums->greatest ? pending->greatest : sums->greatest;
    double rest[TERMS], left = 0;
    for (size_t k = 0; k < TERMS; k++) rest[k] = sign * sums->terms[k];
    /* No other sum is larger than these two together. */
    const bool fits = sums->terms[POWERS - 1] + sums->terms[POWERS] < largest_sum;
    for (size_t p = 0; fits && p < PARTS; p++) {
        for (size_t k = 0; k < TERMS; k++) {
            const double part = rest[k] + cutters[p] - cutters[p];
            pending->parts[p][k] += part;
            rest[k] -= part;
        }
    }
    for (size_t k = 0; k < TERMS; k++) left += fabs(rest[k]);
    if (left > 0) add_to_lane(self, column, rest);
}

/* The first `count` of the touched columns. Each takes back the tile's weight, which settling gives
 * to all columns. */
static void fold_densely(sf_sparse_stats *self, const weighed_rows *rows, size_t count,
                         sf_dense_folder dense)
{
    const sf_tile *tile = rows->tile;
    const sf_sparse_entry *entries = rows->entries->items;
    double *values = sf_alloc_aligned(count * tile->stride, sizeof *values);
    for (size_t i = 0; i < rows->entries->count; i++) {
        const uint32_t place = self->sums[entries[i].column].place, row = entries[i].row;
        if (place && rows->weights[row] > 0)
            values[(place - 1) * tile->stride + rows->chosen[row]] = entries[i].value;
    }
    for (size_t t = 0; t < count; t++) {
        const size_t column = self->touched[t], index = self->indices[column];
        double *own = values + t * tile->stride;
        for (size_t r = tile->rows; r < tile->padded; r++) own[r] = NAN;
        dense.fold(dense.context, index, own);
        sf_sums_add(&self->lane->sums, SUMS_PER_COLUMN * index, -rows->sign * rows->total_weight);
        self->pending[column].dense_rows += rows->row_count;
        self->sums[column].place = 0;
    }
    free(values);
}

/* Where many are touched, finding them again costs less than visiting them out of order. */
static void order_touched(sf_sparse_stats *self)
{
    if (self->touched_count < self->width / 8) return;
    uint32_t *touched = self->touched;
    for (uint32_t c = 0; c < self->width; c++) {
        *touched = c;
        touched += self->sums[c].count > 0;
    }
}

static void prefetch_column(const sf_sparse_stats *self, size_t column)
{
    __builtin_prefetch(&self->sums[column], 1);
    for (size_t byte = 0; byte < sizeof *self->pending; byte += sizeof *self->sums)
        __builtin_prefetch((const char *)&self->pending[column] + byte, 1);
}

void sf_sparse_stats_fold(sf_sparse_stats *stats, const sf_tile *tile, const double *weights,
                          double sign, sf_dense_folder dense)
{
    weighed_rows rows;
    weigh_rows(tile, weights, sign, &rows);
    stats->rows += rows.row_count;
    sf_sums_add(&stats->weight, 0, sign * rows.total_weight);
    sum_entries(stats, &rows);
    order_touched(stats);
    uint32_t dense_count = 0;
    for (size_t t = 0; t < stats->touched_count; t++) {
        const uint32_t column = stats->touched[t];
        entry_sums *sums = &stats->sums[column];
        prefetch_column(stats, stats->touched[t + LOOKAHEAD]);
        const bool is_own = stats->indices[column] != UINT32_MAX;
        const bool is_dense = is_own && needs_dense_fold(sums, rows.total_weight);
        if (is_own && !is_dense) deposit(stats, column, sign);
        *sums = no_entries;
        if (!is_dense) continue;
        stats->touched[dense_count++] = column;
        sums->place = dense_count;
    }
    if (dense_count) fold_densely(stats, &rows, dense_count, dense);
    if (++stats->tiles == MOST_TILES) sf_sparse_stats_settle(stats);
}

static void settle_column(sf_sparse_stats *self, size_t column)
{
    const pending_sums *pending = &self->pending[column];
    const size_t index = self->indices[column];
    const int64_t rows = self->rows - pending->dense_rows, zeros = rows - pending->entries;
    sf_tally *lane = self->lane;
    lane->counts[COUNTS_PER_COLUMN * index + COUNT] += rows;
    lane->counts[COUNTS_PER_COLUMN * index + ZEROS] += zeros;
    sf_sums_merge_one(&lane->sums, SUMS_PER_COLUMN * index, &self->weight, 0);
    if (zeros) sf_extremes_note(&lane->maxima[2 * index], sf_key_of(0));
    if (pending->entries == 0) return;
    sf_extremes_note(&lane->maxima[2 * index], sf_key_of(pending->least));
    sf_extremes_note(&lane->maxima[2 * index], sf_key_of(pending->greatest));
    for (size_t p = 0; p < PARTS; p++) add_to_lane(self, column, pending->parts[p]);
}

void sf_sparse_stats_settle(sf_sparse_stats *stats)
{
    if (!stats || stats->tiles == 0) return;
    for (size_t c = 0; c < stats->width; c++) {
        if (stats->indices[c] != UINT32_MAX) settle_column(stats, c);
        stats->pending[c] = nothing_pending;
    }
    stats->tiles = stats->rows = 0;
    sf_sums_reset(&stats->weight);
}

double sf_sparse_stats_bytes(const sf_schema *schema)
{
    const size_t each = sizeof(entry_sums) + 2 * sizeof(uint32_t) + sizeof(pending_sums);
    return (double)(sf_schema_width(schema) * each);
}
