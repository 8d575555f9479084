/* The rows of a tile that a model can use, made ready for many passes. Nothing here is collective.
 */
#ifndef SF_LINEAR_GLM_ROWS_BATCH_H
#define SF_LINEAR_GLM_ROWS_BATCH_H

#include "linear/glm/problem.h"
#include "linear/gram/gram.h"

/* Arrays are [tile.padded]. The padding repeats the first row, with a weight of 0. */
typedef struct {
    sf_tile tile; /* first, so that the batch can be found from it; its rows have no numbers */
    bool opens_block, closes_block;
    bool is_held_out;
    const double **dense; /* [glm->dense_count] with their fills */
    double *targets;      /* a class is its number */
    double *weights;
    const double *offsets; /* or null */
    uint16_t *parts;       /* of the folds */
} sf_glm_batch;

/* A thread's arrays for work on one batch at a time. */
typedef struct {
    size_t thread;
    double *margins, *means, *scores, *changes; /* [outputs][padded] */
    double *weights, *curvatures, *roots;       /* [padded] */
    double *centred;                            /* [dense_count][padded] */
    const double **columns;                     /* [dense_count], like the next two */
    double *shifts, *factors;
    sf_glm_batch *part; /* see sf_batch_part */
} sf_workspace;

sf_workspace sf_workspace_create(const sf_glm *glm, size_t thread);
void sf_workspace_free(sf_workspace *space); /* accepts {0} */

/* The size of the memory for a batch of so many rows, which is aligned to a cache line. */
size_t sf_batch_bytes(const sf_glm *glm, size_t rows);

/* Some rows of a tile, and what the model knows of each. The last three are [tile->rows]. */
typedef struct {
    const sf_tile *tile;
    const uint16_t *chosen;
    size_t count;
    const double *targets, *weights;
    const uint16_t *parts;
} sf_glm_rows;

/* Makes a batch at the start of `memory`. Its place in a block is for the caller to set. */
sf_glm_batch *sf_batch_build(const sf_glm *glm, sf_glm_rows rows, void *memory);

/* The rows of one part: the batch itself if that has no others, or else a copy that lasts until the
 * next call. */
const sf_glm_batch *sf_batch_part(const sf_glm *glm, const sf_glm_batch *batch, size_t part,
                                  sf_workspace *space);

/* Folds the rows into a Gram matrix with `weights`, [padded]. */
void sf_batch_fold_gram(const sf_glm *glm, const sf_glm_batch *batch, const double *weights,
                        sf_workspace *space, sf_gram *gram);

/* A design column of the batch that `tile` belongs to: an sf_gram_column for an sf_glm. */
const double *sf_batch_column(const void *glm, const sf_tile *tile, size_t column, double *space);

#endif
