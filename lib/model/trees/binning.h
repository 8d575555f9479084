/* From feature values to columns of bins of one byte. Bin 0 holds missing values and unknown
 * levels.
 *
 * Each feature has a column. A feature with more levels than bins is *crowded*, and has further
 * columns after those of all features: each orders its levels by a statistic of the target, which
 * trees/bins/statistics.h fits. Nothing here is collective. */
#ifndef SF_MODEL_TREES_BINNING_H
#define SF_MODEL_TREES_BINNING_H

#include "stage/stage.h"

enum { SF_MAX_LEVEL_STATISTICS = 33, SF_LEVEL_BYTES = 3 };

typedef struct {
    size_t source;    /* the feature that is binned */
    size_t bin_count; /* with the missing bin; at least 2 */
    bool has_levels;
    bool is_statistic; /* of levels; their bins are then in order, as those of numbers are */
    double *cuts; /* [SF_MAX_BINS] as the `bin` kernel takes them; bin k + 2 starts at cuts[k] */
    uint8_t *level_bins;  /* [levels] */
    bool cuts_are_values; /* that rows have, and not points between them; see cuts.h */
} sf_feature_bins;

typedef struct {
    const sf_levels *levels;
    size_t count;              /* of columns, which is what trees split on */
    sf_feature_bins *features; /* [count] */
    size_t feature_count, crowded_count, statistics_each;
    size_t borrowed;       /* the first columns, which belong to another binning */
    bool has_former_rules; /* for fitting its statistics; see trees/edition.h */
} sf_binning;

/* Whether a split may send any set of its bins to the left, and not just the lowest. */
static inline bool sf_bins_are_unordered(const sf_feature_bins *feature)
{
    return feature->has_levels && !feature->is_statistic;
}

static inline bool sf_is_crowded(const sf_levels *levels, size_t feature, size_t max_bins)
{
    return sf_levels_count(levels, feature) >= max_bins;
}

/* Numeric features start without cuts. The max_bins − 2 most frequent levels of the others get a
 * bin each, and the rest share one. */
sf_binning sf_binning_create(const sf_levels *levels, size_t max_bins);

/* Gives each crowded feature so many columns of statistics, with every level in bin 0. Its own
 * column then has bins only for levels that are common. */
void sf_binning_add_statistics(sf_binning *binning, size_t max_bins, size_t each);

/* The column of a statistic; `crowded` counts among the crowded features. */
static inline size_t sf_statistic_column(const sf_binning *binning, size_t crowded,
                                         size_t statistic)
{
    return binning->feature_count + crowded * binning->statistics_each + statistic;
}

/* For another model of the same table, which has only its statistics to itself. */
sf_binning sf_binning_borrow(const sf_binning *binning);

/* Accepts {0}. */
void sf_binning_free(sf_binning *binning);

/* Above those that the feature has, which are fewer than SF_MAX_BINS − 2. */
void sf_binning_add_cut(sf_binning *binning, size_t feature, double cut);

/* Between the columns of so many binned rows: an odd number of cache lines, so that they do not
 * alias. */
static inline size_t sf_bin_stride(size_t rows)
{
    return (rows + SF_LABEL_RUN - 1) / SF_LABEL_RUN * SF_LABEL_RUN | SF_LABEL_RUN;
}

/* These fill the bins of the padded rows of a tile: of one column, or bins[column·stride + r]. */
void sf_column_bins_apply(const sf_feature_bins *column, const sf_kernels *kernels,
                          const sf_tile *tile, uint8_t *bins);
void sf_binning_apply(const sf_binning *binning, const sf_kernels *kernels, const sf_tile *tile,
                      uint8_t *bins, size_t stride);

/* Rows from which statistics are to be fitted have this many columns. After the bins come the
 * levels of each crowded feature, as SF_LEVEL_BYTES digits, lowest first, of their number plus 1.
 */
static inline size_t sf_binning_width(const sf_binning *binning)
{
    return binning->count + SF_LEVEL_BYTES * binning->crowded_count;
}

/* Like sf_binning_apply, but fills all of those. */
void sf_binning_apply_with_levels(const sf_binning *binning, const sf_kernels *kernels,
                                  const sf_tile *tile, uint8_t *bins, size_t stride);

/* Says what became of each feature that has more levels than bins. */
void sf_binning_log_crowded(const sf_binning *binning);

/* The features' own columns, which all models of one table share. */
void sf_binning_save(const sf_binning *binning, sf_record *group);
sf_status sf_binning_restore(sf_binning *binning, const sf_record *group, sf_error *error);

/* The columns of statistics, if there are any, in the group of a `model`. */
void sf_binning_save_statistics(const sf_binning *binning, sf_record *model);
sf_status sf_binning_restore_statistics(sf_binning *binning, const sf_record *model,
                                        sf_error *error);

#endif
