/* The points that a search tries. Nothing here is collective.
 *
 * Trials come in waves. A trial depends only on those of earlier waves, so the trials of one wave
 * can run in any order, or side by side. A grid that the trials can cover is walked in order.
 * Otherwise the first wave is spread over the space, and later ones lie ever closer around the best
 * points so far. */
#ifndef SF_SEARCH_PROPOSALS_H
#define SF_SEARCH_PROPOSALS_H

#include "search/space.h"

typedef struct {
    const sf_search_space *space;
    double *points;   /* [trials][dimensions] */
    sf_strings texts; /* of the points so far; see sf_search_spell */
} sf_proposals;

/* The trials in each wave, but perhaps the last. */
size_t sf_search_wave_size(const sf_search_space *space);

sf_proposals sf_proposals_create(const sf_search_space *space);
void sf_proposals_free(sf_proposals *proposals);

static inline double *sf_proposal(const sf_proposals *proposals, size_t trial)
{
    return proposals->points + trial * proposals->space->count;
}

/* `scores` has one for each point so far, and the least is the best. The very first point takes the
 * stage's own `values` where the space has them. */
void sf_proposals_add_wave(sf_proposals *proposals, const double *scores, const void *values);

#endif
