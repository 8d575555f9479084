/* The step from which all exact selection is made. A pass counts the keys in a window into buckets,
 * and notes each bucket's least and greatest key. The bucket that holds the wanted place is the
 * next window, until those extremes give the answer. Nothing here is collective.
 *
 * selector.h takes such steps over a table, and grouped.h over rows in memory. */
#ifndef SF_STAGE_SELECTION_WINDOWS_H
#define SF_STAGE_SELECTION_WINDOWS_H

#include "stage/selection/digits.h"
#include "stage/summary.h"

/* Bounds on the keys that count, and at most how many values lie there; with weights, the sum of
 * their digits. When a search ends the size becomes 0, and the keys are the two neighbours. */
typedef struct {
    uint64_t low, high;
    int64_t size;
} sf_key_range;

/* Keys from `low` to `high`, cut into some consecutive buckets of a tally. */
typedef struct {
    uint64_t low, high;
    uint32_t first_bucket, bucket_count;
    uint8_t size_bits; /* the length of its range's size, where that decides the cut */
    uint8_t shift;
} sf_key_window;

static inline int sf_bit_length(uint64_t number)
{
    return number ? 64 - __builtin_clzll(number) : 0;
}

/* A bucket has `digits` counts for its weight, and two maxima for sf_extremes_note. */
static inline sf_summary_shape sf_bucket_shape(size_t buckets, size_t digits)
{
    return (sf_summary_shape){.counts = digits * buckets, .maxima = 2 * buckets};
}

/* Into at most 2^bits buckets. */
void sf_key_window_cut(sf_key_window *window, int bits);

static inline bool sf_key_window_holds(const sf_key_window *window, uint64_t key)
{
    return key - window->low <= window->high - window->low;
}

static inline uint64_t sf_key_window_bucket(const sf_key_window *window, uint64_t key)
{
    return window->first_bucket + ((key - window->low) >> window->shift);
}

/* Once, after the pass's last merge: turns its buckets' weights into running sums. */
void sf_key_window_close(const sf_key_window *window, sf_tally *total, size_t digits);

/* A closed window's buckets, in rising order. */
typedef struct {
    size_t count, digits;
    const int64_t *through;   /* [count][digits] the sum of this bucket and those before it */
    const uint64_t *extremes; /* [count][2], zeros if it is empty */
    bool has_bounds;          /* those are mere bounds on a bucket's keys */
} sf_bucket_run;

sf_bucket_run sf_key_window_run(const sf_key_window *window, const sf_tally *total, size_t digits);

/* Of the first `count` buckets: the weight, [digits], and the sum of those digits. */
const int64_t *sf_bucket_run_weight(sf_bucket_run run, size_t count);
int64_t sf_bucket_run_size(sf_bucket_run run, size_t count);

/* For one digit: the bucket that holds a place, from 0. */
size_t sf_bucket_run_find(sf_bucket_run run, int64_t place);

/* Both of these narrow `range`, from which the run was cut, and add what they pass over to `below`,
 * [digits], the weight of all values below the range. */

/* For one digit. Seeks the values at two places, from 0, that are the same or neighbours. A value
 * of weight w fills w places. With mere bounds, they lie in one bucket or in two of one key each.
 */
void sf_narrow_to_places(sf_bucket_run run, int64_t first, int64_t last, sf_key_range *range,
                         int64_t *below);

/* Seeks the least value whose cumulative weight over `total`, [digits], rounded once, reaches
 * `share`; for 1, the greatest. */
void sf_narrow_to_share(sf_bucket_run run, sf_digits digits, const int64_t *total, double share,
                        sf_key_range *range, int64_t *below);

#endif
