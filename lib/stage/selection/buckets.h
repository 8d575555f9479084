/* One pass of a selector: the windows of each column, and the tally of their buckets. Nothing here
 * is collective. */
#ifndef SF_STAGE_SELECTION_BUCKETS_H
#define SF_STAGE_SELECTION_BUCKETS_H

#include "kernels/kernels.h"
#include "stage/selection/candidates.h"
#include "stage/selection/windows.h"

typedef struct sf_buckets sf_buckets;

/* In the first, a column's ranges are all from −∞ to +∞. The last is not for checkpoints, and
 * in it only one thread folds each column. */
typedef enum { SF_WHOLE_COLUMNS, SF_WINDOWS, SF_CANDIDATES } sf_bucket_use;

/* `ranges` is [columns][per_column]; those of size 0 are left out. Two of a column are the same or
 * apart. The cut depends on no layout. */
sf_buckets *sf_buckets_create(const sf_key_range *ranges, size_t columns, size_t per_column,
                              sf_bucket_use use, sf_digits digits, size_t threads);

/* Accepts null. */
void sf_buckets_destroy(sf_buckets *self);

/* An upper bound on the memory, with that many further `copies` of the merged buckets. */
double sf_buckets_bytes(size_t columns, size_t windows, size_t digits, size_t threads,
                        size_t copies);

size_t sf_buckets_window_count(const sf_buckets *self);

/* Without `weights`, every value weighs 1. Unless it is null, `kept` gets the values that lie in a
 * window; not for whole columns. Threads may call this at once. */
void sf_buckets_fold(sf_buckets *self, const sf_kernels *kernels, size_t thread, size_t column,
                     const double *values, const double *weights, size_t count,
                     sf_candidates *kept);

/* To merge, save and restore. */
sf_summary *sf_buckets_summary(sf_buckets *self);

/* Ends a column's pass, after the last merge; then `sf_buckets_run` gives its window that starts at
 * `low`. That of a whole column has −∞ alone in its first bucket and +∞ alone in its last. Threads
 * may close different columns at once. */
void sf_buckets_close(sf_buckets *self, size_t column);
sf_bucket_run sf_buckets_run(const sf_buckets *self, size_t column, uint64_t low);

#endif
