/* A rank's rows in memory, as bins. The rows of one block, or of a fixed part of one, make a shard
 * for training and one for validation, so a row's index fits an sf_entry and a shard's sums do not
 * depend on the layout. Functions are collective only if they say so. */
#ifndef SF_TREES_SHARDS_H
#define SF_TREES_SHARDS_H

#include "model/trees/boosted.h"
#include "stage/stage.h"
#include "trees/settings.h"

typedef struct {
    sf_row first_row; /* of those that it was chosen from */
    size_t count, stride;
    uint8_t *columns;          /* [features][stride] */
    double *margins;           /* [outputs][stride] */
    double *targets, *weights; /* the second is null if all are 1 */
} sf_shard;

typedef enum { SF_TRAINING, SF_HELD_OUT, SF_USE_COUNT } sf_use;

typedef struct {
    sf_shard *items;
    size_t count;
} sf_shard_list;

static inline size_t sf_shard_list_rows(const sf_shard_list *list)
{
    size_t rows = 0;
    for (size_t s = 0; s < list->count; s++) rows += list->items[s].count;
    return rows;
}

typedef struct {
    const sf_context *context;
    const sf_boosted_model *model;
    sf_shard_list lists[SF_USE_COUNT];
    struct sf_shard_builder *builders; /* [threads] */
} sf_shards;

sf_shards *sf_shards_create(const sf_context *context, const sf_boosted_model *model);

/* Accepts null. */
void sf_shards_destroy(sf_shards *shards);

/* For `rows` rows. */
double sf_shards_bytes(const sf_context *context, double rows, size_t outputs);

/* Takes in a tile, with `targets` as the gradient kernel wants them, and gives its rows the margins
 * of the model so far. Threads may call this at once. */
void sf_shards_fold(sf_shards *shards, const sf_rows *rows, const double *targets);

/* After the last tile. */
void sf_shards_seal(sf_shards *shards);

/* Sets the margins, of all rows or of those of one use, to those after the model's first `rounds`.
 */
void sf_shards_replay(const sf_shards *shards, size_t rounds);
void sf_shards_replay_use(const sf_shards *shards, sf_use use, size_t rounds);

static inline sf_binned_rows sf_shard_bins(const sf_shard *shard)
{
    return (sf_binned_rows){shard->columns, shard->stride, shard->count};
}

static inline const uint8_t *sf_shard_column(const sf_shard *shard, size_t feature)
{
    return shard->columns + feature * shard->stride;
}

static inline sf_scored_rows sf_shard_scored(const sf_shard *shard, const sf_boosted_model *model)
{
    return (sf_scored_rows){model->objective->loss, model->parameter, shard->count,
                            model->outputs,         shard->stride,    shard->margins,
                            shard->targets,         shard->weights};
}

static inline double sf_shard_weight(const sf_shard *shard, size_t r)
{
    return shard->weights ? shard->weights[r] : 1;
}

/* In the fixed point of `scale`, and never 0. */
static inline int64_t sf_shard_fixed_weight(const sf_shard *shard, size_t r, double scale)
{
    const double weight = sf_shard_weight(shard, r) * scale;
    return (int64_t)(weight > 1 ? weight : 1);
}

/* Collective. Sums `count` numbers over the shards of one use, on all ranks, without regard to
 * order. `measure` adds one shard's to an array of zeros; threads call it at once. */
typedef void sf_shard_measure(const void *context, const sf_shard *shard, double *sums);
void sf_shards_sum(const sf_shards *shards, sf_use use, sf_shard_measure *measure,
                   const void *context, sf_wide *totals, size_t count);

/* These three are collective. `weights` is [classes]. */
int64_t sf_shards_rows(const sf_shards *shards, sf_use use);
sf_wide sf_shards_weight(const sf_shards *shards, sf_use use);
void sf_shards_weigh_classes(const sf_shards *shards, sf_use use, size_t classes, sf_wide *weights);

/* The power of two that brings numbers whose magnitudes add up to `mass` to integers whose every
 * sum fits 64 bits, however many they are. */
double sf_fixed_point_scale(sf_wide mass);

#endif
