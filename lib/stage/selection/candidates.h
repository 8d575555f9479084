/* The values that a pass finds in its windows, kept while they are few. If every rank can keep all
 * of its own, the passes after it need not read the table. No checkpoint holds them. Only
 * `are_whole` is collective. */
#ifndef SF_STAGE_SELECTION_CANDIDATES_H
#define SF_STAGE_SELECTION_CANDIDATES_H

#include <stdbool.h>

#include "runtime/team.h"

/* Some that one thread found in one column. */
typedef struct sf_candidate_chunk {
    double *values, *weights; /* the second is null without weights */
    size_t count, capacity;
    const struct sf_candidate_chunk *next;
} sf_candidate_chunk;

typedef struct sf_candidates sf_candidates;

/* The bytes that a rank's may take: a fixed number, and some of the `spare` ones of sf_context. */
size_t sf_candidates_room(size_t threads, double spare);

sf_candidates *sf_candidates_create(size_t columns, size_t threads, size_t room);

/* Accepts null. */
void sf_candidates_destroy(sf_candidates *self);

/* An upper bound on their memory without spare bytes, for a table of so many `values`. */
double sf_candidates_bytes(size_t columns, size_t threads, double values);

/* Threads may call this at once. */
void sf_candidates_add(sf_candidates *self, size_t thread, size_t column, const double *values,
                       const double *weights, size_t count);

/* Whether none had to be dropped, on any rank. */
bool sf_candidates_are_whole(const sf_candidates *self, const sf_team *team);

/* The first chunk, or null. */
const sf_candidate_chunk *sf_candidates_of(const sf_candidates *self, size_t thread, size_t column);

#endif
