/* The quantiles of large groups, by a keyed task whose states are those of searches.h. With
 * weights, a pass before it finds the digits of their sums. Its functions are called as those of a
 * stage are.
 */
#ifndef SF_QUANTILES_GROUPED_NARROWING_H
#define SF_QUANTILES_GROUPED_NARROWING_H

#include "quantiles/grouped/problem.h"

typedef struct {
    const sf_context *context; /* borrowed, like the next two */
    const sf_quantile_problem *problem;
    const sf_groups *groups; /* the large ones; only their count and rows are used */
    size_t buckets;          /* of a column in a group */
    double budget;           /* of a rank, in bytes */
} sf_narrowing_plan;

typedef struct sf_narrowing sf_narrowing;

/* Estimates of all groups' states together, and of a rank's memory. */
double sf_narrowing_state_bytes(sf_narrowing_plan plan);
double sf_narrowing_bytes(sf_narrowing_plan plan, size_t ranks);

/* Collective. With a `state`, it carries on from what `save` wrote under a plan with the same
 * groups and buckets. Destroy it whatever the outcome. */
sf_narrowing *sf_narrowing_create(sf_narrowing_plan plan, const sf_record *state, sf_error *error);

/* Collective. Accepts null. */
void sf_narrowing_destroy(sf_narrowing *self);

sf_next sf_narrowing_next(const sf_narrowing *self);

/* `groups`, [rows], are places among the large groups, or SF_NO_GROUP; it overwrites them. The
 * weights have been checked. Threads may call this at once. */
sf_status sf_narrowing_fold(sf_narrowing *self, const sf_rows *rows, sf_group *groups,
                            sf_error *error);

/* The rest is collective. */
void sf_narrowing_flush(sf_narrowing *self);
void sf_narrowing_merge(sf_narrowing *self);
sf_status sf_narrowing_advance(sf_narrowing *self, sf_error *error);
void sf_narrowing_save(const sf_narrowing *self, sf_record *state);

/* Writes `values`, with a row for each large group. */
void sf_narrowing_write(const sf_narrowing *self, sf_record *results);

#endif
