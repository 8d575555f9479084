/* Bins for the levels of crowded features (see model/trees/binning.h), by statistics of the target.
 *
 * A statistic is a level's effect on a response (responses.h), beside those of the other features
 * (backfit.h). The model keeps the bins that all training rows give, and held-out rows get those.
 * But a training row must not meet its own target in a feature. So the training rows are dealt
 * into parts, and each part is binned by the effects that the other parts give. */
#ifndef SF_TREES_BINS_STATISTICS_H
#define SF_TREES_BINS_STATISTICS_H

#include "trees/bins/responses.h"

/* Collective. Sets the model's columns of statistics, fills them in all shards, and brings the
 * margins up to date. The shards are sealed, and the model has its base margins. The same rows give
 * the same bins, so a job that resumes fits them again.
 *
 * Models that take turns on the same rows overwrite each other's columns. Each can pass `kept`,
 * which starts as null and is the caller's to free; the first call leaves a copy of the columns
 * there, and later calls only put that back. */
void sf_level_statistics_fit(const sf_shards *shards, sf_boosted_model *model, size_t max_bins,
                             uint8_t **kept);

/* Not collective. Gives the rows of one use the model's own bins, and the margins that `predict`
 * would give them. No tree may be grown on training rows after that. */
void sf_level_statistics_apply(const sf_shards *shards, sf_use use);

/* Not collective. In the group of a `model`; see trees/edition.h. */
void sf_level_statistics_save_edition(const sf_binning *binning, sf_record *model);
sf_status sf_level_statistics_restore_edition(sf_binning *binning, const sf_record *model,
                                              sf_error *error);

/* What the crowded features of a job will take, as far as its levels are known. */
typedef struct {
    size_t count, width; /* see sf_binning */
    double model_bytes;
    double fitting_bytes; /* for a while, before any tree is grown */
} sf_binning_size;

/* Not collective. For so many training `rows` on a rank. */
sf_binning_size sf_binning_estimate(const sf_context *context, size_t max_bins, size_t statistics,
                                    double rows);

#endif
