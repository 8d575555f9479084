/* A finer count beside the first pass's buckets.
 *
 * Those buckets must cover every key, so few of them hold values, and each of those holds a few per
 * cent of a column. Fine bins are a 128th of a binade wide, and wrap around to stay few: values
 * that are 2⁶⁴ times as large share a count. A bucket whose fine bins add up to its own count
 * shares none, and they can narrow it. No checkpoint holds them. Only `merge` is collective. */
#ifndef SF_STAGE_SELECTION_FINE_COUNTS_H
#define SF_STAGE_SELECTION_FINE_COUNTS_H

#include "stage/selection/buckets.h"

typedef struct sf_fine_counts sf_fine_counts;

/* Null if the columns are too many. */
sf_fine_counts *sf_fine_counts_create(size_t columns, size_t threads);

/* Accepts null. */
void sf_fine_counts_destroy(sf_fine_counts *self);

double sf_fine_counts_bytes(size_t columns, size_t threads);

/* Threads may call this at once. */
void sf_fine_counts_fold(sf_fine_counts *self, const sf_kernels *kernels, size_t thread,
                         size_t column, const double *values, size_t count);

/* Once, after every value. Returns false if a count overflowed; they are then of no use. */
bool sf_fine_counts_merge(sf_fine_counts *self, const sf_team *team);

/* Narrows a column's ranges where it can, each to the fine bin of its place, and adds the values
 * that it passes to `below`. The ranges stay the same or apart, but their keys become mere bounds.
 */
void sf_fine_counts_narrow(const sf_fine_counts *self, size_t column, const double *places,
                           size_t count, sf_key_range *ranges, int64_t *below);

#endif
