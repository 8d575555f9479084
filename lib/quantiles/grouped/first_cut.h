/* The buckets of the first pass over a column's large groups, before anything is known of them.
 *
 * The buckets divide the bulk of the values' sizes evenly on a logarithmic scale, mirrored for
 * negative values, and the outermost ones take the rest. The bulk is judged from a few tiles. Any
 * cut gives the exact quantiles; a good one spares a pass. */
#ifndef SF_QUANTILES_GROUPED_FIRST_CUT_H
#define SF_QUANTILES_GROUPED_FIRST_CUT_H

#include "quantiles/grouped/problem.h"

/* Collective. Sets `cuts`, [columns], alike on all ranks. */
void sf_first_cuts_choose(const sf_context *context, const sf_quantile_problem *problem,
                          size_t buckets, sf_first_cut *cuts);

/* Whether a saved cut may be used with so many buckets. */
bool sf_first_cut_is_sound(sf_first_cut cut, size_t buckets);

/* The least key of a number that falls into that bucket or a later one; or else one past that of
 * +∞. */
uint64_t sf_first_cut_start(sf_first_cut cut, size_t bucket);

#endif
