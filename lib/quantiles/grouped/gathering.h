/* The quantiles of small groups. A pass brings all the rows of a window of groups to their owners,
 * who then select in memory. Its functions are called as those of a stage are. */
#ifndef SF_QUANTILES_GROUPED_GATHERING_H
#define SF_QUANTILES_GROUPED_GATHERING_H

#include "quantiles/grouped/problem.h"

typedef struct {
    const sf_context *context; /* borrowed, like the problem */
    const sf_quantile_problem *problem;
    int64_t most_rows; /* larger groups are passed over, and their results are NaN */
    double budget;     /* of a rank, in bytes */
} sf_gathering_plan;

typedef struct sf_gathering sf_gathering;

/* What a rank takes, within about the budget, for so many groups and rows of theirs in all. */
double sf_gathering_bytes(sf_gathering_plan plan, double groups, double rows, size_t ranks);

sf_gathering *sf_gathering_create(sf_gathering_plan plan);

/* Collective. Accepts null. */
void sf_gathering_destroy(sf_gathering *self);

bool sf_gathering_is_done(const sf_gathering *self);

/* `groups`, [rows], has SF_NO_GROUP for the rows of larger groups. Threads may call this at once.
 */
void sf_gathering_fold(sf_gathering *self, const sf_rows *rows, const sf_group *groups);

/* The rest is collective. */
void sf_gathering_flush(sf_gathering *self);
sf_status sf_gathering_advance(sf_gathering *self, sf_error *error);
void sf_gathering_save(const sf_gathering *self, sf_record *state);
sf_status sf_gathering_restore(sf_gathering *self, const sf_record *state, sf_error *error);

/* Writes `values`. */
void sf_gathering_write(const sf_gathering *self, sf_record *results);

#endif
