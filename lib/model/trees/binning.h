/* From feature values to bins of one byte. Bin 0 holds missing values and unknown levels.
 * Nothing here is collective. */
#ifndef SF_MODEL_TREES_BINNING_H
#define SF_MODEL_TREES_BINNING_H

#include "stage/stage.h"

typedef struct {
    size_t bin_count; /* with the missing bin; at least 2 */
    bool has_levels;
    double *cuts; /* [SF_MAX_BINS] as the `bin` kernel takes them; bin k + 2 starts at cuts[k] */
    uint8_t *level_bins;  /* [levels] */
    bool cuts_are_values; /* that rows have, and not points between them; see cuts.h */
} sf_feature_bins;

typedef struct {
    const sf_levels *levels;
    size_t count;
    sf_feature_bins *features;
} sf_binning;

/* Numeric features start without cuts. The max_bins − 2 most frequent levels of the others get a
 * bin each, and the rest share one. */
sf_binning sf_binning_create(const sf_levels *levels, size_t max_bins);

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

/* Fills bins[feature·stride + r] for the padded rows of the tile. */
void sf_binning_apply(const sf_binning *binning, const sf_kernels *kernels, const sf_tile *tile,
                      uint8_t *bins, size_t stride);

/* Warns of each feature whose levels share a bin. Saving counts them too. */
void sf_binning_log_pools(const sf_binning *binning);

void sf_binning_save(const sf_binning *binning, sf_record *group);
sf_status sf_binning_restore(sf_binning *binning, const sf_record *group, sf_error *error);

#endif
