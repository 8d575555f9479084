/* Trees on a GPU, through OpenCL. Every refusal has status 2 and names the remedy. */
#ifndef SF_TREES_GPU_GPU_H
#define SF_TREES_GPU_GPU_H

#include "opencl/queue.h"
#include "trees/grow/backend.h"

/* A card with the kernels on it. */
typedef struct {
    sf_card card;
    size_t sharers; /* the ranks that use it */
    sf_queue *queue;
} sf_gpu;

/* What decides the memory that a rank needs on its card. */
typedef struct {
    size_t rows, training_rows, shards, features, outputs;
    size_t bins, own_bins, own_features; /* of all features, and of those that it searches */
    size_t stores, batch;                /* as in sf_backend_plan */
    bool has_weights, has_draws;
} sf_gpu_extent;

/* Collective, even for ranks that want no card; they get null. Opens that which is nearest among
 * those granted. `*gpu` must be closed whatever the outcome. */
sf_status sf_gpu_take(const sf_team *team, bool wanted, sf_gpu **gpu, sf_error *error);

/* The rest is not collective. */

/* Compiles the kernels, and refuses a card whose arithmetic is not the CPU's. `*gpu` is as above.
 */
sf_status sf_gpu_open(const sf_card *card, size_t sharers, sf_gpu **gpu, sf_error *error);

/* Accepts null. */
void sf_gpu_close(sf_gpu *gpu);

sf_status sf_gpu_check_room(const sf_gpu *gpu, const sf_gpu_extent *extent, sf_error *error);

/* Copies the shards, with their margins, to a card that outlives it. Null after a failure. */
sf_backend *sf_gpu_backend_create(const sf_gpu *gpu, const sf_shards *shards, sf_backend_plan plan,
                                  sf_error *error);

#endif
