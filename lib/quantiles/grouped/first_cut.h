/* The buckets of the first pass over a column's large groups, before anything is known of them.
 *
 * The buckets divide the bulk of the values' sizes evenly on a logarithmic scale, mirrored for
 * negative values, and the outermost ones take the rest. The bulk is judged from a few tiles. Any
 * cut gives the exact quantiles; a good one spares a pass. */
#ifndef SF_QUANTILES_GROUPED_FIRST_CUT_H
#define SF_QUANTILES_GROUPED_FIRST_CUT_H

#include "quantiles/grouped/problem.h"

typedef struct {
    uint64_t least_size; /* the bits of a double */
    int64_t shift;
    int64_t buckets, negatives; /* the second are those of them for negative values */
} sf_first_cut;

/* Collective. Sets `cuts`, [columns], alike on all ranks. */
void sf_first_cuts_choose(const sf_context *context, const sf_quantile_problem *problem,
                          size_t buckets, sf_first_cut *cuts);

/* Whether a saved cut may be used with so many buckets. */
bool sf_first_cut_is_sound(sf_first_cut cut, size_t buckets);

/* It never falls as the value rises. */
static inline size_t sf_first_cut_bucket(sf_first_cut cut, uint64_t key)
{
    const int64_t negative = ~(int64_t)key >> 63, last = cut.buckets - 1;
    const uint64_t size = (key ^ (uint64_t)negative) & INT64_MAX;
    const uint64_t above = size > cut.least_size ? size - cut.least_size : 0;
    const int64_t bucket = cut.negatives + ((int64_t)(above >> cut.shift) ^ negative);
    const int64_t raised = bucket > 0 ? bucket : 0;
    return (size_t)(raised < last ? raised : last);
}

/* The least key of a number that falls into that bucket or a later one; or else one past that of
 * +∞. */
uint64_t sf_first_cut_start(sf_first_cut cut, size_t bucket);

#endif
