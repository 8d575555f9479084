/* The meat of a clustered sandwich: Σ s·sᵀ over the clusters, where s is the sum of a cluster's
 * scores. With two ways it is that of the first, plus that of the second, less that of their pairs.
 *
 * The sums s are integers, so no order of rows changes them. Only a window of the clusters is in
 * memory at a time: until it is done, add the scores of all rows, `merge`, and `advance`. Functions
 * are collective unless they say otherwise. */
#ifndef SF_LINEAR_ERRORS_CLUSTER_SUMS_H
#define SF_LINEAR_ERRORS_CLUSTER_SUMS_H

#include "stage/stage.h"

typedef struct sf_cluster_sums sf_cluster_sums;

/* `groups` has a key for each way, and outlives it. `robust`, [order][order], is the same sum with
 * each of the `rows` for a cluster; it tells how large the scores are. */
sf_cluster_sums *sf_cluster_sums_create(const sf_context *context, const sf_groups *groups,
                                        size_t order, const double *robust, int64_t rows);
void sf_cluster_sums_destroy(sf_cluster_sums *self); /* not collective; accepts null */

/* Not collective. What it takes if the job has no memory to spare. */
double sf_cluster_sums_bytes(const sf_context *context, size_t order, size_t ways);

/* Which of some rows add to which sums of the window. */
typedef struct {
    size_t count;
    uint16_t rows[3 * SF_MAX_TILE_ROWS];
    int64_t *sums[3 * SF_MAX_TILE_ROWS];
} sf_cluster_targets;

/* These two are not collective, and threads may call them at once. The first counts the rows, of at
 * most a tile, in their clusters; those of SF_NO_GROUP are in none. The second adds their scores
 * for the parameter `first`, or with `cells` for the one so many further on. */
void sf_cluster_sums_aim(const sf_cluster_sums *self, size_t thread, const sf_group *groups,
                         size_t count, sf_cluster_targets *targets);
void sf_cluster_sums_add(const sf_cluster_sums *self, const sf_cluster_targets *targets,
                         size_t first, const int32_t *cells, const double *scores);

void sf_cluster_sums_merge(sf_cluster_sums *self);

/* The rest is not collective. */
void sf_cluster_sums_advance(sf_cluster_sums *self);
bool sf_cluster_sums_are_done(const sf_cluster_sums *self);

/* Once they are done: [order][order]; and the clusters that have rows, in one way. */
const double *sf_cluster_sums_meat(const sf_cluster_sums *self);
int64_t sf_cluster_sums_count(const sf_cluster_sums *self, size_t way);

void sf_cluster_sums_save(const sf_cluster_sums *self, sf_record *state);
sf_status sf_cluster_sums_restore(sf_cluster_sums *self, const sf_record *state, sf_error *error);

#endif
