/* Which levels of the fixed effects tell anything about the coefficients. Collective. */
#ifndef SF_LINEAR_ABSORB_LEVELS_H
#define SF_LINEAR_ABSORB_LEVELS_H

#include "linear/absorb/rows.h"

typedef struct {
    int64_t singletons;              /* rows that were dropped as the only one of a level */
    int64_t zeros;                   /* rows that were dropped as all of a level's targets were 0 */
    int64_t used;                    /* rows that are left */
    int64_t *rows;                   /* [sets.total] of those, for the caller to free */
    int64_t levels[SF_MAX_ABSORBED]; /* that have any */
} sf_pruning;

/* Drops singletons, and if `drops_zeros` the levels whose targets are all 0, until none is left. */
sf_pruning sf_prune_levels(const sf_effect_rows *rows, bool drops_zeros);

/* Whether each level of a set lies within one cluster, in either way. */
bool sf_set_is_nested(const sf_effect_rows *rows, size_t set);

#endif
