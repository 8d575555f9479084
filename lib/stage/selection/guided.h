/* A first pass whose buckets a sample has placed; see sf_classes.
 *
 * Splitters stand on both sides of where each wanted place is expected, and the values between them
 * are kept as candidates. The counts are exact whatever the sample was, so a poor one costs only
 * passes. Nothing here is collective. */
#ifndef SF_STAGE_SELECTION_GUIDED_H
#define SF_STAGE_SELECTION_GUIDED_H

#include "kernels/kernels.h"
#include "stage/selection/candidates.h"
#include "stage/selection/windows.h"

/* The `inner` of every column's classes. */
enum { SF_GUIDED_BINS = 1024 };

typedef struct sf_guided sf_guided;

/* Whether the kernel can take the even bins of these classes. */
bool sf_guided_takes_bins(const sf_classes *classes);

/* Whether its counts stay small. */
bool sf_guided_suits(size_t columns, sf_digits digits);

/* `classes` is [columns]. */
sf_guided *sf_guided_create(const sf_classes *classes, size_t columns, bool weighted,
                            sf_digits digits, size_t threads);

/* Accepts null. */
void sf_guided_destroy(sf_guided *self);

/* For the rows of a tile, before a thread folds their columns. */
void sf_guided_weigh(sf_guided *self, size_t thread, const double *weights, size_t padded);

/* As sf_buckets_fold, for a tile's padded rows. `kept` gets the values in marked slots. */
void sf_guided_fold(sf_guided *self, const sf_kernels *kernels, size_t thread, size_t column,
                    const double *values, const double *weights, size_t padded,
                    sf_candidates *kept);

/* To merge. */
sf_summary *sf_guided_summary(sf_guided *self);

void sf_guided_save(const sf_guided *self, sf_record *state);

/* Null after a failure. No slot of it is marked. */
sf_guided *sf_guided_restore(const sf_record *state, size_t columns, bool weighted,
                             sf_digits digits, size_t threads, sf_error *error);

/* As sf_buckets_close and sf_buckets_run for a whole column, but the run has mere bounds. */
void sf_guided_close(sf_guided *self, size_t column);
sf_bucket_run sf_guided_run(const sf_guided *self, size_t column);

/* The rest is for a closed column. */

/* Bounds do not tell the neighbours of a place that lies between two buckets. So this joins such
 * buckets, unless each can hold only one value. Without weights. */
void sf_guided_join(sf_guided *self, size_t column, const double *places, size_t count);

/* Whether all the values of a range were given to `kept`. */
bool sf_guided_kept(const sf_guided *self, size_t column, sf_key_range range);

/* Rows by even bin, as the `even_bins` kernel numbers them, without NaN. */
typedef struct {
    double first, width;
    int64_t counts[SF_GUIDED_BINS + 2];
} sf_even_counts;

void sf_guided_count_bins(const sf_guided *self, size_t column, sf_even_counts *even);

#endif
