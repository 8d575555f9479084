#include "rows/folds.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/bits.h"
#include "core/memory.h"

/* Groups whose hashes share one of so many buckets stay together. */
enum { GROUP_BUCKETS = 1 << 17 };

static const sf_column *last_column(const sf_table *table)
{
    return &table->schema.columns[table->schema.count - 1];
}

static size_t block_count(const sf_folds *folds)
{
    return (size_t)folds->table->blocks[SF_INPUT].end;
}

sf_folds sf_folds_create(const sf_table *table, size_t count, size_t classes, int64_t seed)
{
    const sf_fold_kind kind = !last_column(table)->is_group      ? SF_DEALT_FOLDS
                              : table->selection->group_is_order ? SF_ORDERED_FOLDS
                                                                 : SF_GROUPED_FOLDS;
    sf_folds folds = {table, kind, count, classes, (uint64_t)seed, NULL, NULL};
    folds.places = sf_alloc(sf_folds_tally_count(&folds) + 2 * classes, sizeof *folds.places);
    folds.cuts = sf_alloc(count, sizeof *folds.cuts);
    return folds;
}

void sf_folds_free(sf_folds *folds)
{
    free(folds->places);
    free(folds->cuts);
}

size_t sf_folds_tally_count(const sf_folds *folds)
{
    return folds->kind == SF_DEALT_FOLDS     ? block_count(folds) * folds->classes
           : folds->kind == SF_GROUPED_FOLDS ? GROUP_BUCKETS
                                             : 0;
}

static size_t class_of(const double *classes, size_t r)
{
    return classes ? (size_t)(classes[r] + 0.5) : 0;
}

static size_t bucket_of(const sf_folds *folds, const sf_tile *tile, size_t r)
{
    return sf_random(folds->seed, sf_holdout_group_hash(folds->table, tile, r)) % GROUP_BUCKETS;
}

static size_t first_of_block(const sf_folds *folds, const sf_tile *tile)
{
    return (size_t)tile->first_row / folds->table->block_rows * folds->classes;
}

void sf_folds_tally(const sf_folds *folds, const sf_rows *rows, const double *classes,
                    int64_t *tallies)
{
    const size_t first = first_of_block(folds, rows->tile);
    for (size_t r = 0; r < rows->tile->rows; r++)
        if (rows->training[r] != 0)
            tallies[folds->kind == SF_DEALT_FOLDS ? first + class_of(classes, r)
                                                  : bucket_of(folds, rows->tile, r)]++;
}

/* Returns the number of rows. */
static int64_t settle_dealt(sf_folds *folds, const int64_t *tallies)
{
    const size_t count = sf_folds_tally_count(folds), classes = folds->classes;
    for (size_t i = 0; i < count; i++) folds->places[i + classes] = folds->places[i] + tallies[i];
    int64_t rows = 0;
    for (size_t k = 0; k < classes; k++) {
        folds->places[count + classes + k] = rows % (int64_t)folds->count;
        rows += folds->places[count + k];
    }
    return rows;
}

/* Returns the number of buckets that have rows. */
static int64_t settle_groups(sf_folds *folds, const int64_t *tallies)
{
    int64_t *sizes = sf_alloc(folds->count, sizeof *sizes), groups = 0;
    for (size_t bucket = 0; bucket < GROUP_BUCKETS; bucket++) {
        if (tallies[bucket] == 0) continue;
        size_t smallest = 0;
        for (size_t part = 1; part < folds->count; part++)
            if (sizes[part] < sizes[smallest]) smallest = part;
        sizes[smallest] += tallies[bucket];
        folds->places[bucket] = (int64_t)smallest;
        groups++;
    }
    free(sizes);
    return groups;
}

sf_status sf_folds_settle(sf_folds *folds, const int64_t *tallies, sf_error *error)
{
    for (size_t i = 0; i < sf_folds_tally_count(folds); i++)
        if (tallies[i] > (folds->kind == SF_DEALT_FOLDS ? SF_MAX_BLOCK_ROWS : SF_MAX_ROWS))
            return sf_record_reject("folds", error);
    const bool is_dealt = folds->kind == SF_DEALT_FOLDS;
    const int64_t count = is_dealt ? settle_dealt(folds, tallies) : settle_groups(folds, tallies);
    if (count >= (int64_t)folds->count) return SF_OK;
    return sf_fail(error, SF_INVALID,
                   "%zu folds need as many %s, and there are %" PRId64
                   "; set [validation] folds to fewer",
                   folds->count, is_dealt ? "rows" : "values of [validation] group", count);
}

sf_status sf_folds_times(const sf_folds *folds, const sf_rows *rows, double *times, sf_error *error)
{
    const size_t column = folds->table->schema.count - 1;
    const double *values = sf_tile_column(rows->tile, column);
    for (size_t r = 0; r < rows->tile->rows; r++) {
        times[r] = rows->training[r] != 0 ? values[r] : NAN;
        if (rows->training[r] == 0 || isfinite(values[r])) continue;
        sf_fail(error, SF_INVALID,
                "[validation] order needs a time for every row, and this one has none; leave such "
                "rows out with [input] where");
        return sf_table_blame(folds->table, column, sf_tile_row(rows->tile, r), error);
    }
    return SF_OK;
}

/* A class's rows are dealt in rounds of one for each part, and each round starts at a random part.
 * The rows left over carry on where those of the classes before them ended. */
static size_t deal(const sf_folds *folds, size_t class, int64_t place)
{
    const int64_t *totals = folds->places + sf_folds_tally_count(folds);
    const uint64_t count = folds->count, round = (uint64_t)place / count;
    const uint64_t start = round < (uint64_t)totals[class] / count
                               ? sf_random(sf_random(folds->seed, class), round) >> 1
                               : (uint64_t)totals[folds->classes + class];
    return (start + (uint64_t)place) % count;
}

static size_t part_at(const sf_folds *folds, double time)
{
    size_t part = 0;
    for (size_t k = 0; k < folds->count; k++) part += time > folds->cuts[k];
    return part;
}

void sf_folds_assign(const sf_folds *folds, const sf_rows *rows, const double *classes,
                     int64_t *dealt, uint16_t *parts)
{
    const sf_tile *tile = rows->tile;
    const double *times = sf_tile_column(tile, folds->table->schema.count - 1);
    if (folds->kind == SF_DEALT_FOLDS && rows->opens_block)
        memcpy(dealt, folds->places + first_of_block(folds, tile), folds->classes * sizeof *dealt);
    for (size_t r = 0; r < tile->rows; r++) {
        if (rows->training[r] == 0) continue;
        const size_t class = class_of(classes, r);
        parts[r] = (uint16_t)(folds->kind == SF_DEALT_FOLDS ? deal(folds, class, dealt[class]++)
                              : folds->kind == SF_ORDERED_FOLDS
                                  ? part_at(folds, times[r])
                                  : (size_t)folds->places[bucket_of(folds, tile, r)]);
    }
}
