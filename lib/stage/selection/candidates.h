/* The values that a pass finds in its windows, kept while they are few. If every rank can keep all
 * of its own, the passes after it need not read the table. No checkpoint holds them. Only
 * `are_whole` is collective. */
#ifndef SF_STAGE_SELECTION_CANDIDATES_H
#define SF_STAGE_SELECTION_CANDIDATES_H

#include <stdbool.h>

#include "runtime/team.h"

/* Those that one thread found in one column. */
typedef struct {
    double *values, *weights; /* the second is null without weights */
    size_t count, capacity;
} sf_candidate_list;

typedef struct sf_candidates sf_candidates;

sf_candidates *sf_candidates_create(size_t columns, size_t threads);

/* Accepts null. */
void sf_candidates_destroy(sf_candidates *self);

/* An upper bound on their memory, for a table of so many `values`. */
double sf_candidates_bytes(size_t columns, size_t threads, double values);

/* Threads may call this at once. */
void sf_candidates_add(sf_candidates *self, size_t thread, size_t column, const uint64_t *keys,
                       const double *weights, size_t count);

/* Whether none had to be dropped, on any rank. */
bool sf_candidates_are_whole(const sf_candidates *self, const sf_team *team);

const sf_candidate_list *sf_candidates_list(const sf_candidates *self, size_t thread,
                                            size_t column);

#endif
