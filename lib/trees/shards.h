/* A rank's rows in memory, as bins. The rows of one block, or of a fixed part of one, make a shard
 * for training and one for validation, so a row's index fits an sf_entry and a shard's sums do not
 * depend on the layout. Functions are collective only if they say so. */
#ifndef SF_TREES_SHARDS_H
#define SF_TREES_SHARDS_H

#include "model/metrics.h"
#include "model/trees/boosted.h"
#include "rows/folds.h"
#include "stage/stage.h"
#include "trees/settings.h"

typedef struct {
    sf_row first_row; /* of those that it was chosen from */
    size_t count, stride;
    uint8_t *columns;          /* [sf_binning_width][stride] */
    double *margins;           /* [outputs][stride] */
    double *targets, *weights; /* the second is null if all are 1 */
    double *offsets;           /* or null */

    /* [count] for training rows under a filter, and else null: see sf_holdout_number_draws. */
    uint16_t *draws;

    /* [count] for training rows that have folds, and else null: each row's part, and while the rows
     * are in the order of their parts, its place before. See trees/choose/views.h. */
    uint16_t *parts, *places;
} sf_shard;

typedef enum { SF_TRAINING, SF_HELD_OUT, SF_USE_COUNT } sf_use;

typedef struct {
    sf_shard *items;
    size_t count;
} sf_shard_list;

typedef struct {
    const sf_context *context;
    const sf_boosted_model *model;
    const sf_folds *folds; /* or null */
    sf_shard_list lists[SF_USE_COUNT];
    sf_observations observations[SF_USE_COUNT]; /* once sealed: a block for each shard */
    struct sf_shard_builder *builders;          /* [threads] */
} sf_shards;

/* With `folds`, which may be null, it notes the part of each training row. */
sf_shards *sf_shards_create(const sf_context *context, const sf_boosted_model *model,
                            const sf_folds *folds);

/* Accepts null. */
void sf_shards_destroy(sf_shards *shards);

/* For `rows` rows of `width` columns. */
double sf_shards_bytes(const sf_context *context, double rows, size_t width, size_t outputs);

/* Takes in a tile, with `targets` as the gradient kernel wants them, and gives its rows the margins
 * of the model so far. Threads may call this at once. */
void sf_shards_fold(sf_shards *shards, const sf_rows *rows, const double *targets);

/* For shards that are made in another way than by folding: adds one, whose arrays are borrowed. */
void sf_shards_add(sf_shards *shards, sf_use use, sf_shard shard);

/* After the last tile or shard. */
void sf_shards_seal(sf_shards *shards);

/* Sets the margins, of all rows or of those of one use, to those after the model's first `rounds`.
 */
void sf_shards_replay(const sf_shards *shards, size_t rounds);
void sf_shards_replay_use(const sf_shards *shards, sf_use use, size_t rounds);

static inline sf_binned_rows sf_shard_bins(const sf_shard *shard)
{
    return (sf_binned_rows){shard->columns, shard->stride, shard->count};
}

static inline bool sf_shard_samples(const sf_shard *shard, sf_row_sample sample, size_t r)
{
    return sf_is_sampled(sample, shard->first_row, shard->draws ? shard->draws[r] : r);
}

static inline const uint8_t *sf_shard_column(const sf_shard *shard, size_t feature)
{
    return shard->columns + feature * shard->stride;
}

static inline sf_scored_rows sf_shard_scored(const sf_shard *shard, const sf_boosted_model *model)
{
    return (sf_scored_rows){model->objective->loss, model->parameter, shard->count,
                            model->outputs,         shard->stride,    shard->margins,
                            shard->targets,         shard->weights,   model->alphas};
}

static inline sf_metric_input sf_shards_metric_input(const sf_shards *shards, sf_use use)
{
    return (sf_metric_input){&shards->observations[use], sf_boosted_model_response(shards->model),
                             shards->context->kernels};
}

/* Collective. */
static inline int64_t sf_shards_rows(const sf_shards *shards, sf_use use)
{
    return sf_observations_rows(&shards->observations[use]);
}

#endif
