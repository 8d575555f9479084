/* A rank's rows in memory, as bins. The rows of one block make a shard for training and one for
 * validation, so a row's index fits 16 bits and a shard's sums do not depend on the layout.
 * Nothing here is collective. */
#ifndef SF_TREES_SHARDS_H
#define SF_TREES_SHARDS_H

#include "trees/model.h"

typedef struct {
    sf_row first_row; /* of its block */
    size_t count, stride;
    uint8_t *columns; /* [features][stride], for following splits */
    double *targets, *margins;
    double *weights; /* null if all are 1 */

    /* Training only. The rows of each open node lie together in the last two. */
    uint8_t *rows; /* for histograms: each slab's [stride][row_bytes], at offset·stride */
    uint16_t *indices;
    sf_gradient *gradients;
} sf_shard;

/* Neighbouring features whose bins lie together, row by row. */
typedef struct {
    size_t first, width, row_bytes, offset;
} sf_slab;

typedef enum { SF_TRAINING, SF_HELD_OUT, SF_USE_COUNT } sf_use;

typedef struct {
    sf_shard *items;
    size_t count;
} sf_shard_list;

typedef struct {
    const sf_context *context;
    const sf_boosted_model *model;
    sf_slab *slabs;
    size_t slab_count;
    sf_shard_list lists[SF_USE_COUNT];
    struct sf_shard_builder *builders; /* [threads] */
} sf_shards;

sf_shards *sf_shards_create(const sf_context *context, const sf_boosted_model *model);

/* Accepts null. */
void sf_shards_destroy(sf_shards *shards);

/* For `rows` rows, were they all for training. */
double sf_shards_bytes(const sf_context *context, double rows);

/* Takes in a tile, with `targets` as the gradient kernel wants them, and gives its rows the margins
 * of the model so far. Threads may call this at once. */
void sf_shards_fold(sf_shards *shards, const sf_rows *rows, const double *targets);

/* After the last tile. If the model has no trees yet, the margins are set anew to its base. */
void sf_shards_seal(sf_shards *shards);

#endif
