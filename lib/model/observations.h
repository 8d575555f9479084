/* Rows in memory as any model sees them: margins, targets and weights, but no features.
 *
 * They come in blocks that do not depend on the layout. A block is summed in order, and the blocks'
 * sums without regard to order, so every sum has the same bits on any layout. */
#ifndef SF_MODEL_OBSERVATIONS_H
#define SF_MODEL_OBSERVATIONS_H

#include "core/wide.h"
#include "runtime/team.h"

/* The arrays are borrowed. */
typedef struct {
    size_t count, stride;
    double *margins;       /* [outputs][stride] */
    const double *targets; /* as sf_target_encode gives them */
    const double *weights; /* above 0; null if all are 1 */
} sf_observation_block;

/* This rank's part of the rows. */
typedef struct {
    const sf_team *team;
    sf_observation_block *blocks;
    size_t block_count;
} sf_observations;

static inline double sf_observation_weight(const sf_observation_block *block, size_t r)
{
    return block->weights ? block->weights[r] : 1;
}

/* Not collective. */
size_t sf_observations_own_rows(const sf_observations *observations);

/* The rest is collective, and covers all ranks. */

/* Sets `totals`, [count]. `measure` adds one block's part to an array of zeros; threads call it at
 * once. */
typedef void sf_block_measure(const void *context, const sf_observation_block *block, double *sums);
void sf_observations_sum(const sf_observations *observations, sf_block_measure *measure,
                         const void *context, sf_wide *totals, size_t count);

int64_t sf_observations_rows(const sf_observations *observations);
sf_wide sf_observations_weight(const sf_observations *observations);

/* Sets `weights`, [classes]. */
void sf_observations_weigh_classes(const sf_observations *observations, size_t classes,
                                   sf_wide *weights);

#endif
