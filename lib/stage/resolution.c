#include "stage/resolution.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

/* A deviation of so many roundings keeps seven digits of the variance. */
enum { FEWEST_ROUNDINGS = 1024 };

/* Even if only one of SF_MAX_ROWS rows lies so far from the others, the deviation is large enough.
 * Below this range, the squared distances of that many rows add up to less than 2¹²⁸. */
#define AMPLE_RANGE ((int128)1 << 43)

/* Of one column's integers. Starts as {0}. Once it is resolved, the rest no longer matters. */
typedef struct {
    int64_t is_resolved, rows;
    int128 least, greatest;
    uint128 sum, squares; /* modulo 2¹²⁸ */
} spread;

/* In a saved state, each spread follows the index of its column. */
enum { SAVED_WORDS = 1 + sizeof(spread) / sizeof(int64_t) };
static const char saved_path[] = "close_integers";

struct sf_resolution {
    const sf_context *context;
    size_t *columns, count;
    spread *total; /* [count] */
    spread *lanes; /* [threads][count] */
};

static void add_spread(spread *into, const spread *from)
{
    into->is_resolved |= from->is_resolved;
    if (from->rows == 0) return;
    if (into->rows == 0 || from->least < into->least) into->least = from->least;
    if (into->rows == 0 || from->greatest > into->greatest) into->greatest = from->greatest;
    into->rows += from->rows;
    into->sum += from->sum;
    into->squares += from->squares;
    into->is_resolved |= into->greatest - into->least >= AMPLE_RANGE;
}

/* MPI's buffers need not have the alignment of these integers. */
static void combine_spreads(void *into, const void *from)
{
    spread a, b;
    memcpy(&a, into, sizeof a);
    memcpy(&b, from, sizeof b);
    add_spread(&a, &b);
    memcpy(into, &a, sizeof a);
}

sf_resolution *sf_resolution_create(const sf_context *context, size_t column_count)
{
    sf_resolution *self = sf_alloc(1, sizeof *self);
    *self = (sf_resolution){context, .columns = sf_alloc(column_count, sizeof(size_t))};
    for (size_t c = 0; c < column_count; c++) {
        const sf_column *column = &context->table->schema.columns[c];
        /* Results do not record how a column was stored. */
        const bool may_round =
            context->rows_are_gone || column->storage == SF_INT64 || column->storage == SF_UINT64;
        if (may_round && !column->has_levels) self->columns[self->count++] = c;
    }
    self->total = sf_alloc(self->count, sizeof(spread));
    self->lanes = sf_alloc(context->team->threads * self->count, sizeof(spread));
    return self;
}

void sf_resolution_destroy(sf_resolution *resolution)
{
    if (!resolution) return;
    free(resolution->columns);
    free(resolution->total);
    free(resolution->lanes);
    free(resolution);
}

/* Most columns are resolved by their first value: beside a small integer, the others are either
 * exact or far away. */
static void fold_column(spread *own, const sf_tile *tile, size_t column, const double *weights)
{
    const double *values = sf_tile_column(tile, column), *remainders = tile->remainders[column];
    for (size_t r = 0; !own->is_resolved && r < tile->rows; r++) {
        if (weights[r] == 0 || isnan(values[r])) continue;
        own->is_resolved = fabs(values[r]) < 0x1p52 || fabs(values[r]) > 0x1p64;
        if (own->is_resolved) return;
        const int128 value = (int128)values[r] + (remainders ? (int64_t)remainders[r] : 0);
        const uint128 bits = (uint128)value;
        add_spread(own, &(spread){false, 1, value, value, bits, bits * bits});
    }
}

void sf_resolution_fold(sf_resolution *resolution, const sf_rows *rows, const double *weights)
{
    spread *lane = resolution->lanes + rows->thread * resolution->count;
    for (size_t i = 0; i < resolution->count; i++)
        if (!resolution->total[i].is_resolved && !lane[i].is_resolved)
            fold_column(&lane[i], rows->tile, resolution->columns[i], weights);
}

void sf_resolution_merge(sf_resolution *resolution)
{
    const sf_team *team = resolution->context->team;
    const size_t count = resolution->count;
    spread *lanes = resolution->lanes;
    if (count == 0) return;
    for (size_t i = count; i < team->threads * count; i++) add_spread(&lanes[i % count], &lanes[i]);
    sf_team_combine(team, lanes, count, sizeof *lanes, combine_spreads);
    for (size_t i = 0; i < count; i++) add_spread(&resolution->total[i], &lanes[i]);
    memset(lanes, 0, team->threads * count * sizeof *lanes);
}

void sf_resolution_save(const sf_resolution *resolution, sf_record *state)
{
    size_t shape[] = {0, SAVED_WORDS};
    for (size_t i = 0; i < resolution->count; i++) *shape += !resolution->total[i].is_resolved;
    if (*shape == 0) return;
    int64_t *words = sf_record_array(state, saved_path, SF_INTEGERS, 2, shape)->integers;
    for (size_t i = 0; i < resolution->count; i++) {
        if (resolution->total[i].is_resolved) continue;
        *words = (int64_t)resolution->columns[i];
        memcpy(words + 1, &resolution->total[i], sizeof(spread));
        words += SAVED_WORDS;
    }
}

static bool is_sound(const spread *saved)
{
    const int128 limit = (int128)1 << 64;
    return saved->rows >= 0 && saved->rows <= SF_MAX_ROWS && saved->least >= -limit &&
           saved->least <= saved->greatest && saved->greatest <= limit;
}

sf_status sf_resolution_restore(sf_resolution *resolution, const sf_record *state, sf_error *error)
{
    const sf_record *saved = sf_record_find(state, saved_path);
    const size_t words = saved ? saved->count : 0;
    if (saved && (saved->kind != SF_INTEGERS || words % SAVED_WORDS != 0))
        return sf_record_reject(saved_path, error);
    size_t at = 0;
    for (size_t i = 0; i < resolution->count; i++) {
        const int64_t column = (int64_t)resolution->columns[i];
        while (at < words && saved->integers[at] < column) at += SAVED_WORDS;
        spread found = {.is_resolved = true};
        if (at < words && saved->integers[at] == column)
            memcpy(&found, &saved->integers[at + 1], sizeof found);
        if (!is_sound(&found)) return sf_record_reject(saved_path, error);
        add_spread(&resolution->total[i], &found);
    }
    return SF_OK;
}

bool sf_rounding_blurs(double size, double variance)
{
    const double least = FEWEST_ROUNDINGS * DBL_EPSILON * size;
    return size >= 0x1p53 && variance < least * least;
}

static bool is_blurred(const spread *own)
{
    const double size = fmax(fabs((double)own->least), fabs((double)own->greatest));
    if (own->is_resolved || own->least == own->greatest) return false;
    /* The sums of the distances from the least are small, so what overflowed cancels. */
    const uint128 origin = (uint128)own->least, rows = (uint128)own->rows;
    const long double mean = (long double)(own->sum - rows * origin) / own->rows;
    const uint128 squares = own->squares - 2 * origin * own->sum + rows * origin * origin;
    const long double variance = (long double)squares / own->rows - mean * mean;
    return sf_rounding_blurs(size, (double)variance);
}

sf_status sf_resolution_check(const sf_resolution *resolution, sf_error *error)
{
    const sf_column *columns = resolution->context->table->schema.columns;
    for (size_t i = 0; i < resolution->count; i++)
        if (is_blurred(&resolution->total[i]))
            return sf_fail(error, SF_INVALID,
                           "the integers in '%s' lie so close together, near %.3g, that a double "
                           "cannot tell them apart well; subtract a constant, or list the column "
                           "under [input] exclude",
                           columns[resolution->columns[i]].name,
                           (double)resolution->total[i].least);
    return SF_OK;
}
