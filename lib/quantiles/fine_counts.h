/* A finer count beside the first pass's buckets.
 *
 * Those buckets must cover every key, so few of them hold values, and each of those holds a few per
 * cent of a column. Slivers are a 128th of a binade wide, and wrap around to stay few: values that
 * are 2⁶⁴ times as large share a count. A bucket whose slivers add up to its own count shares none,
 * and they can narrow it. No checkpoint holds them. Only `merge` is collective. */
#ifndef SF_QUANTILES_FINE_COUNTS_H
#define SF_QUANTILES_FINE_COUNTS_H

#include "quantiles/buckets.h"

typedef struct sf_slivers sf_slivers;

/* Null if the columns are too many. */
sf_slivers *sf_slivers_create(size_t columns, size_t threads);

/* Accepts null. */
void sf_slivers_destroy(sf_slivers *self);

double sf_slivers_bytes(size_t columns, size_t threads);

/* Threads may call this at once. */
void sf_slivers_fold(sf_slivers *self, const sf_kernels *kernels, size_t thread, size_t column,
                     const double *values, size_t count);

/* Once, after every value. Returns false if a count overflowed; they are then of no use. */
bool sf_slivers_merge(sf_slivers *self, const sf_team *team);

/* Narrows a column's ranges where it can, each to the sliver of its place, and adds the values that
 * it passes to `below`. The ranges stay the same or apart, but their keys become mere bounds. */
void sf_slivers_narrow(const sf_slivers *self, size_t column, const double *places, size_t count,
                       sf_key_range *ranges, int64_t *below);

#endif
