#include "model/trees/binning.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"

/* A level of a crowded feature is common if it has one such part of the rows. A bin of its own lets
 * trees find how it interacts with other features; for rarer levels they would mostly find noise.
 * Results depend on this. */
enum { COMMON_PARTS = 100 };

_Static_assert(SF_MAX_LEVELS < 1 << 8 * SF_LEVEL_BYTES, "the digits hold every level");

typedef struct {
    int64_t rows;
    size_t level;
} ranked_level;

static int compare_frequency(const void *a, const void *b)
{
    const ranked_level *x = a, *y = b;
    if (x->rows != y->rows) return x->rows > y->rows ? -1 : 1;
    return x->level < y->level ? -1 : 1;
}

static void bin_levels(sf_feature_bins *feature, const int64_t *rows, size_t count, size_t max_bins)
{
    ranked_level *ranking = sf_alloc(count, sizeof *ranking);
    for (size_t level = 0; level < count; level++)
        ranking[level] = (ranked_level){rows[level], level};
    qsort(ranking, count, sizeof *ranking, compare_frequency);
    for (size_t place = 0; place < count; place++)
        feature->level_bins[ranking[place].level] = (uint8_t)sf_min(place + 1, max_bins - 1);
    feature->bin_count = sf_min(sf_max(count, 1) + 1, max_bins);
    free(ranking);
}

static sf_feature_bins empty_column(const sf_levels *levels, size_t f)
{
    const sf_feature_bins column = {.source = f,
                                    .bin_count = 2,
                                    .has_levels = sf_levels_apply_to(levels, f),
                                    .cuts = sf_alloc(SF_MAX_BINS, sizeof(double)),
                                    .level_bins = sf_alloc(sf_levels_count(levels, f), 1)};
    for (size_t k = 0; k < SF_MAX_BINS; k++) column.cuts[k] = NAN;
    return column;
}

sf_binning sf_binning_create(const sf_levels *levels, size_t max_bins)
{
    const size_t count = sf_levels_feature_count(levels);
    const sf_binning binning = {.levels = levels,
                                .count = count,
                                .features = sf_alloc(count, sizeof(sf_feature_bins)),
                                .feature_count = count};
    for (size_t f = 0; f < count; f++) {
        sf_feature_bins *feature = &binning.features[f];
        *feature = empty_column(levels, f);
        if (feature->has_levels)
            bin_levels(feature, levels->counts + levels->starts[f], sf_levels_count(levels, f),
                       max_bins);
    }
    return binning;
}

static sf_feature_bins empty_statistic(const sf_levels *levels, size_t f)
{
    sf_feature_bins column = empty_column(levels, f);
    column.is_statistic = true;
    return column;
}

static void append_statistics(sf_binning *binning, size_t f)
{
    binning->features = sf_resize(binning->features, binning->count + binning->statistics_each,
                                  sizeof *binning->features);
    for (size_t s = 0; s < binning->statistics_each; s++)
        binning->features[binning->count++] = empty_statistic(binning->levels, f);
    binning->crowded_count++;
}

static size_t count_common(const int64_t *rows, size_t count)
{
    int64_t total = 0;
    size_t common = 0;
    for (size_t level = 0; level < count; level++) total += rows[level];
    for (size_t level = 0; level < count; level++) common += rows[level] > total / COMMON_PARTS;
    return common;
}

void sf_binning_add_statistics(sf_binning *binning, size_t max_bins, size_t each)
{
    assert(binning->crowded_count == 0 && each > 0 && each <= SF_MAX_LEVEL_STATISTICS);
    const sf_levels *levels = binning->levels;
    binning->statistics_each = each;
    for (size_t f = 0; f < binning->feature_count; f++) {
        if (!sf_is_crowded(levels, f, max_bins)) continue;
        const int64_t *rows = levels->counts + levels->starts[f];
        const size_t count = sf_levels_count(levels, f);
        bin_levels(&binning->features[f], rows, count,
                   sf_min(count_common(rows, count) + 2, max_bins));
        append_statistics(binning, f);
    }
}

sf_binning sf_binning_borrow(const sf_binning *binning)
{
    sf_binning other = *binning;
    other.borrowed = binning->feature_count;
    other.features = sf_copy(binning->features, binning->count, sizeof *other.features);
    for (size_t c = other.borrowed; c < other.count; c++)
        other.features[c] = empty_statistic(other.levels, other.features[c].source);
    return other;
}

void sf_binning_free(sf_binning *binning)
{
    for (size_t c = binning->borrowed; c < binning->count; c++) {
        free(binning->features[c].cuts);
        free(binning->features[c].level_bins);
    }
    free(binning->features);
    *binning = (sf_binning){0};
}

void sf_binning_add_cut(sf_binning *binning, size_t feature, double cut)
{
    sf_feature_bins *bins = &binning->features[feature];
    assert(!bins->has_levels && bins->bin_count < SF_MAX_BINS);
    bins->cuts[bins->bin_count++ - 2] = cut;
}

void sf_column_bins_apply(const sf_feature_bins *column, const sf_kernels *kernels,
                          const sf_tile *tile, uint8_t *restrict bins)
{
    const double *values = sf_tile_column(tile, column->source);
    if (!column->has_levels) {
        kernels->bin(values, tile->padded, column->cuts, bins);
        return;
    }
    /* Without a branch, which missing values would make hard to foresee. */
    for (size_t r = 0; r < tile->padded; r++) {
        const int32_t level = (int32_t)(values[r] > -1 ? values[r] : -1), known = ~(level >> 31);
        bins[r] = (uint8_t)(column->level_bins[level & known] & known);
    }
}

void sf_binning_apply(const sf_binning *binning, const sf_kernels *kernels, const sf_tile *tile,
                      uint8_t *bins, size_t stride)
{
    for (size_t c = 0; c < binning->count; c++)
        sf_column_bins_apply(&binning->features[c], kernels, tile, bins + c * stride);
}

static size_t crowded_feature(const sf_binning *binning, size_t crowded)
{
    return binning->features[sf_statistic_column(binning, crowded, 0)].source;
}

void sf_binning_apply_with_levels(const sf_binning *binning, const sf_kernels *kernels,
                                  const sf_tile *tile, uint8_t *bins, size_t stride)
{
    sf_binning_apply(binning, kernels, tile, bins, stride);
    uint8_t *digits = bins + binning->count * stride;
    for (size_t j = 0; j < binning->crowded_count; j++) {
        const double *values = sf_tile_column(tile, crowded_feature(binning, j));
        for (size_t shift = 0; shift < (size_t)8 * SF_LEVEL_BYTES; shift += 8, digits += stride)
            for (size_t r = 0; r < tile->rows; r++)
                digits[r] = (uint8_t)((values[r] >= 0 ? (int32_t)values[r] + 1 : 0) >> shift);
    }
}

static bool has_statistics(const sf_binning *binning, size_t f)
{
    for (size_t j = 0; j < binning->crowded_count; j++)
        if (crowded_feature(binning, j) == f) return true;
    return false;
}

/* The levels of a feature that nothing tells apart, and their training rows. Only trees that began
 * in format 1 or 2 have any. */
typedef struct {
    int64_t levels, rows;
} pool;

static pool pool_of(const sf_binning *binning, size_t f)
{
    const sf_feature_bins *feature = &binning->features[f];
    const int64_t *rows = binning->levels->counts + binning->levels->starts[f];
    pool last = {0};
    for (size_t level = 0; level < sf_levels_count(binning->levels, f); level++)
        if (feature->level_bins[level] == feature->bin_count - 1)
            last = (pool){last.levels + 1, last.rows + rows[level]};
    return last.levels > 1 && !has_statistics(binning, f) ? last : (pool){0};
}

/* How many of a crowded feature's statistics tell its levels apart. */
static size_t count_informative(const sf_binning *binning, size_t crowded)
{
    size_t count = 0;
    for (size_t s = 0; s < binning->statistics_each; s++)
        count += binning->features[sf_statistic_column(binning, crowded, s)].bin_count > 2;
    return count;
}

void sf_binning_log_crowded(const sf_binning *binning)
{
    for (size_t j = 0; j < binning->crowded_count; j++) {
        const size_t f = crowded_feature(binning, j);
        sf_log("trees: the %zu levels of '%s' %s", sf_levels_count(binning->levels, f),
               binning->levels->columns.items[f],
               count_informative(binning, j) > 0
                   ? "are ordered by statistics of the target"
                   : "tell too little about the target, so the rare ones are not used");
    }
    for (size_t f = 0; f < binning->feature_count; f++) {
        const pool rarest = pool_of(binning, f);
        if (rarest.levels == 0) continue;
        sf_log("warning: the feature '%s' has %zu levels, and these trees began by telling apart "
               "only the %zu most "
               "frequent; the other %" PRId64 " levels, in %" PRId64
               " training rows, are pooled as one, and --fresh starts over without pooling",
               binning->levels->columns.items[f], sf_levels_count(binning->levels, f),
               binning->features[f].bin_count - 2, rarest.levels, rarest.rows);
    }
}

static size_t cut_count(const sf_feature_bins *feature)
{
    return feature->has_levels ? 0 : feature->bin_count - 2;
}

/* Those of the features; the target's come after. */
static size_t level_total(const sf_binning *binning)
{
    return (size_t)binning->levels->starts[binning->feature_count];
}

static int64_t *put_per_feature(const sf_binning *binning, sf_record *group, const char *name)
{
    return sf_record_integers(group, name, binning->feature_count);
}

static void save_pools(const sf_binning *binning, sf_record *group)
{
    int64_t *levels = put_per_feature(binning, group, "pooled_levels"),
            *rows = put_per_feature(binning, group, "pooled_rows");
    for (size_t f = 0; f < binning->feature_count; f++) {
        const pool rarest = pool_of(binning, f);
        levels[f] = rarest.levels;
        rows[f] = rarest.rows;
    }
}

void sf_binning_save(const sf_binning *binning, sf_record *group)
{
    int64_t *starts = sf_record_integers(group, "cut_starts", binning->feature_count + 1);
    for (size_t f = 0; f < binning->feature_count; f++)
        starts[f + 1] = starts[f] + (int64_t)cut_count(&binning->features[f]);
    double *cuts = sf_record_doubles(group, "cuts", (size_t)starts[binning->feature_count]);
    int64_t *bins = sf_record_integers(group, "level_bins", level_total(binning));
    int64_t *are_values = put_per_feature(binning, group, "cuts_are_values");
    for (size_t f = 0; f < binning->feature_count; f++) {
        const sf_feature_bins *feature = &binning->features[f];
        are_values[f] = feature->cuts_are_values;
        for (size_t k = 0; k < cut_count(feature); k++) *cuts++ = feature->cuts[k];
        for (size_t level = 0; level < sf_levels_count(binning->levels, f); level++)
            *bins++ = feature->level_bins[level];
    }
    save_pools(binning, group);
}

static bool restore_cuts(sf_feature_bins *feature, const double *cuts, size_t count)
{
    if (count > SF_MAX_BINS - 2) return false;
    for (size_t k = 0; k < count; k++) {
        if (!(cuts[k] > (k ? cuts[k - 1] : -INFINITY))) return false;
        feature->cuts[k] = cuts[k];
    }
    feature->bin_count = count + 2;
    return true;
}

static bool restore_levels(sf_feature_bins *feature, const int64_t *bins, size_t count)
{
    feature->bin_count = 2;
    for (size_t level = 0; level < count; level++) {
        if (bins[level] < (feature->is_statistic ? 0 : 1) || bins[level] >= SF_MAX_BINS)
            return false;
        feature->level_bins[level] = (uint8_t)bins[level];
        feature->bin_count = sf_max(feature->bin_count, (size_t)bins[level] + 1);
    }
    return true;
}

sf_status sf_binning_restore(sf_binning *binning, const sf_record *group, sf_error *error)
{
    const sf_levels *levels = binning->levels;
    const sf_record *cuts = sf_record_get(group, "cuts", SF_DOUBLES, SF_ANY_COUNT, error);
    const sf_record *bins =
        sf_record_get(group, "level_bins", SF_INTEGERS, level_total(binning), error);
    const int64_t *starts = sf_record_starts(group, "cut_starts", binning->feature_count,
                                             cuts ? cuts->count : 0, error);
    const sf_record *are_values = /* in format 1, none are */
        sf_record_find(group, "cuts_are_values")
            ? sf_record_get(group, "cuts_are_values", SF_INTEGERS, binning->feature_count, error)
            : NULL;
    for (size_t f = 0; cuts && bins && starts && f < binning->feature_count; f++) {
        sf_feature_bins *feature = &binning->features[f];
        feature->cuts_are_values = are_values && are_values->integers[f];
        const bool sound = feature->has_levels
                               ? restore_levels(feature, bins->integers + levels->starts[f],
                                                sf_levels_count(levels, f))
                               : restore_cuts(feature, cuts->doubles + starts[f],
                                              (size_t)(starts[f + 1] - starts[f]));
        if (!sound) return sf_record_reject("bins", error);
    }
    return error->status;
}

/* Those of all columns of statistics. */
static size_t statistic_level_total(const sf_binning *binning)
{
    size_t total = 0;
    for (size_t c = binning->feature_count; c < binning->count; c++)
        total += sf_levels_count(binning->levels, binning->features[c].source);
    return total;
}

void sf_binning_save_statistics(const sf_binning *binning, sf_record *model)
{
    if (binning->crowded_count == 0) return;
    sf_record *group = sf_record_group(model, "level_statistics");
    const size_t *crowded = &binning->crowded_count, total = statistic_level_total(binning);
    sf_record_put_integer(group, "count", (int64_t)binning->statistics_each);
    int64_t *features = sf_record_integers(group, "features", *crowded);
    int64_t *informative = sf_record_integers(group, "informative", *crowded);
    for (size_t j = 0; j < *crowded; j++) {
        features[j] = (int64_t)crowded_feature(binning, j);
        informative[j] = (int64_t)count_informative(binning, j);
    }
    int64_t *bins = sf_record_integers(group, "level_bins", total);
    for (size_t c = binning->feature_count; c < binning->count; c++) {
        const sf_feature_bins *column = &binning->features[c];
        for (size_t level = 0; level < sf_levels_count(binning->levels, column->source); level++)
            *bins++ = column->level_bins[level];
    }
}

static sf_status restore_crowded(sf_binning *binning, const sf_record *group, sf_error *error)
{
    const int64_t each = sf_record_integer(group, "count", error);
    const sf_record *features = sf_record_get(group, "features", SF_INTEGERS, SF_ANY_COUNT, error);
    if (!features || each < 1 || each > SF_MAX_LEVEL_STATISTICS)
        return sf_record_reject("level_statistics", error);
    binning->statistics_each = (size_t)each;
    for (size_t j = 0; j < features->count; j++) {
        const size_t f = (size_t)features->integers[j];
        if (f >= binning->feature_count || !binning->features[f].has_levels ||
            (j > 0 && f <= crowded_feature(binning, j - 1)))
            return sf_record_reject("level_statistics/features", error);
        append_statistics(binning, f);
    }
    return error->status;
}

sf_status sf_binning_restore_statistics(sf_binning *binning, const sf_record *model,
                                        sf_error *error)
{
    const sf_record *group = sf_record_find(model, "level_statistics");
    if (!group || (!binning->borrowed && restore_crowded(binning, group, error)))
        return error->status;
    const sf_record *bins =
        sf_record_get(group, "level_bins", SF_INTEGERS, statistic_level_total(binning), error);
    for (size_t c = binning->feature_count, first = 0; bins && c < binning->count; c++) {
        const size_t count = sf_levels_count(binning->levels, binning->features[c].source);
        if (!restore_levels(&binning->features[c], bins->integers + first, count))
            return sf_record_reject("level_statistics/level_bins", error);
        first += count;
    }
    return error->status;
}
