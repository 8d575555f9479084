#include "model/trees/binning.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "core/memory.h"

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

sf_binning sf_binning_create(const sf_levels *levels, size_t max_bins)
{
    const size_t count = sf_levels_feature_count(levels);
    const sf_binning binning = {levels, count, sf_alloc(count, sizeof(sf_feature_bins))};
    for (size_t f = 0; f < count; f++) {
        sf_feature_bins *feature = &binning.features[f];
        *feature = (sf_feature_bins){.bin_count = 2,
                                     .has_levels = sf_levels_apply_to(levels, f),
                                     .cuts = sf_alloc(SF_MAX_BINS, sizeof(double)),
                                     .level_bins = sf_alloc(sf_levels_count(levels, f), 1)};
        for (size_t k = 0; k < SF_MAX_BINS; k++) feature->cuts[k] = NAN;
        if (feature->has_levels)
            bin_levels(feature, levels->counts + levels->starts[f], sf_levels_count(levels, f),
                       max_bins);
    }
    return binning;
}

void sf_binning_free(sf_binning *binning)
{
    for (size_t f = 0; f < binning->count; f++) {
        free(binning->features[f].cuts);
        free(binning->features[f].level_bins);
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

void sf_binning_apply(const sf_binning *binning, const sf_kernels *kernels, const sf_tile *tile,
                      uint8_t *bins, size_t stride)
{
    for (size_t f = 0; f < binning->count; f++, bins += stride) {
        const sf_feature_bins *feature = &binning->features[f];
        const double *values = sf_tile_column(tile, f);
        if (!feature->has_levels) kernels->bin(values, tile->padded, feature->cuts, bins);
        for (size_t r = 0; feature->has_levels && r < tile->padded; r++)
            bins[r] = values[r] >= 0 ? feature->level_bins[(size_t)values[r]] : 0;
    }
}

/* The levels of a feature that share its last bin, and their training rows. */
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
    return last.levels > 1 ? last : (pool){0};
}

void sf_binning_log_pools(const sf_binning *binning)
{
    for (size_t f = 0; f < binning->count; f++) {
        const pool rarest = pool_of(binning, f);
        if (rarest.levels == 0) continue;
        sf_log("warning: the feature '%s' has %zu levels, and trees tell apart only the %zu most "
               "frequent; the other %" PRId64 " levels, in %" PRId64
               " training rows, are pooled as one",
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
    return (size_t)binning->levels->starts[binning->count];
}

static int64_t *put_per_feature(const sf_binning *binning, sf_record *group, const char *name)
{
    return sf_record_array(group, name, SF_INTEGERS, 1, &binning->count)->integers;
}

static void save_pools(const sf_binning *binning, sf_record *group)
{
    int64_t *levels = put_per_feature(binning, group, "pooled_levels"),
            *rows = put_per_feature(binning, group, "pooled_rows");
    for (size_t f = 0; f < binning->count; f++) {
        const pool rarest = pool_of(binning, f);
        levels[f] = rarest.levels;
        rows[f] = rarest.rows;
    }
}

void sf_binning_save(const sf_binning *binning, sf_record *group)
{
    int64_t *starts =
        sf_record_array(group, "cut_starts", SF_INTEGERS, 1, &(size_t){binning->count + 1})
            ->integers;
    for (size_t f = 0; f < binning->count; f++)
        starts[f + 1] = starts[f] + (int64_t)cut_count(&binning->features[f]);
    double *cuts =
        sf_record_array(group, "cuts", SF_DOUBLES, 1, &(size_t){(size_t)starts[binning->count]})
            ->doubles;
    int64_t *bins =
        sf_record_array(group, "level_bins", SF_INTEGERS, 1, &(size_t){level_total(binning)})
            ->integers;
    int64_t *are_values = put_per_feature(binning, group, "cuts_are_values");
    for (size_t f = 0; f < binning->count; f++) {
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
        if (bins[level] < 1 || bins[level] >= SF_MAX_BINS) return false;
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
    const int64_t *starts =
        sf_record_starts(group, "cut_starts", binning->count, cuts ? cuts->count : 0, error);
    const sf_record *are_values = /* in format 1, none are */
        sf_record_find(group, "cuts_are_values")
            ? sf_record_get(group, "cuts_are_values", SF_INTEGERS, binning->count, error)
            : NULL;
    for (size_t f = 0; cuts && bins && starts && f < binning->count; f++) {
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
