/* All that the grower does to rows. Each call takes a whole batch of nodes, and acts on this rank's
 * rows alone; nothing here is collective.
 *
 * The rows of an open node are known by a slot: a number below the count given at creation. */
#ifndef SF_TREES_BACKEND_H
#define SF_TREES_BACKEND_H

#include "stage/summary.h"
#include "trees/shards.h"

/* The sums that sf_backend_evaluate adds to each thread's lane. */
enum { SF_TRAINING_LOSS, SF_GRADIENT_MASS, SF_HESSIAN_MASS, SF_VALIDATION_LOSS, SF_ROUND_SUMS };

/* Divides the rows of `slot`. Those that go left keep it, and the others get `right_slot`. */
typedef struct {
    size_t slot, right_slot, feature;
    sf_bin_set goes_left;
} sf_division;

/* Ends a slot: its rows' margins gain values[0], or values[1] if their bin is not in `goes_left`.
 */
typedef struct {
    size_t slot, feature;
    sf_bin_set goes_left;
    double values[2];
} sf_settlement;

typedef struct sf_backend sf_backend;

/* `bin_starts` is [features + 1], the running total of their bins. Both arguments outlive it. */
sf_backend *sf_backend_create(sf_shards *shards, const size_t *bin_starts, size_t slot_count);

/* Accepts null. */
void sf_backend_destroy(sf_backend *backend);

/* Computes losses and gradients at the present margins, and gives all training rows the slot 0. */
void sf_backend_evaluate(sf_backend *backend, sf_scale scale, sf_summary *sums);

/* Fills the histograms of `count` slots, with gradients times `scale` in fixed point. Feature f of
 * the i-th slot starts at bin_starts[f]·count + i·(its bins). */
void sf_backend_histograms(sf_backend *backend, const size_t *slots, size_t count, sf_scale scale,
                           sf_pair *histograms);

/* Sets surplus[i] to the rows that went left less those that went right. */
void sf_backend_divide(sf_backend *backend, const sf_division *divisions, size_t count,
                       int64_t *surplus);

void sf_backend_settle(sf_backend *backend, const sf_settlement *settlements, size_t count);

/* Adds the newest tree to the margins of the validation rows. */
void sf_backend_follow_tree(sf_backend *backend);

#endif
