/* The searches for the quantiles of one column in one large group, in a state of fixed size.
 *
 * The first pass counts all values into buckets, and each later one narrows windows as in
 * selection/windows.h. Without weights, a pass keeps the values in the windows instead once they
 * fit the room of the buckets, and is then the last. Nothing here is collective. */
#ifndef SF_QUANTILES_GROUPED_SEARCHES_H
#define SF_QUANTILES_GROUPED_SEARCHES_H

#include "quantiles/grouped/first_cut.h"
#include "stage/selection/windows.h"

/* There are at least so many buckets for each quantile, and each pass narrows as many times. */
enum { SF_FEWEST_SEARCH_BUCKETS = 16 };

typedef struct {
    const sf_quantile_problem *problem;
    size_t buckets; /* a power of two */
    sf_digits digits;
} sf_search_shape;

/* What a pass reads, and does not change. The searches follow the windows. */
typedef struct {
    uint32_t window_count;
    uint32_t keeps_values;
    sf_key_window windows[]; /* [probabilities], rising */
} sf_search_frame;

/* The sums are buckets, each its extremes and then the digits of its weight; or else a count and so
 * many keys. The first pass without weights has only a count for each bucket, which is a third as
 * much for the cache to hold. */
enum { SF_EXTREME_WORDS = 2 };

size_t sf_search_frame_words(const sf_search_shape *shape);
size_t sf_search_sum_words(const sf_search_shape *shape);

/* `weight` is [digits]. */
static inline void sf_search_count(uint64_t *sums, size_t bucket, uint64_t key,
                                   const int64_t *weight, size_t digits)
{
    uint64_t *words = sums + bucket * (SF_EXTREME_WORDS + digits);
    sf_extremes_note(words, key);
    for (size_t k = 0; k < digits; k++) words[SF_EXTREME_WORDS + k] += (uint64_t)weight[k];
}

/* After the first pass: the only window that can hold a key. */
static inline const sf_key_window *sf_search_window(const sf_search_frame *frame, size_t most,
                                                    uint64_t key)
{
    const sf_key_window *window = frame->windows;
    for (size_t left = frame->window_count < most ? frame->window_count : most; left > 1;
         left -= left / 2)
        window += window[left / 2].low <= key ? left / 2 : 0;
    return window;
}

/* For a key in that window. */
void sf_search_add(const sf_search_shape *shape, const sf_search_frame *frame,
                   const sf_key_window *window, uint64_t *sums, uint64_t key,
                   const int64_t *weight);

void sf_search_combine(const sf_search_shape *shape, size_t pass, const sf_search_frame *frame,
                       uint64_t *into, const uint64_t *from);

typedef enum { SF_SEARCH_ENDED, SF_SEARCH_GOES_ON, SF_SEARCH_LOST } sf_search_outcome;

/* Ends a pass, and empties the sums for the next. The last outcome means that the pass did not see
 * the values that the one before had counted. */
sf_search_outcome sf_search_advance(const sf_search_shape *shape, sf_first_cut cut, size_t pass,
                                    sf_search_frame *frame, uint64_t *sums);

/* Once it has ended. `quantiles` is [probabilities]. */
void sf_search_finish(const sf_search_shape *shape, sf_search_frame *frame, double *quantiles);

#endif
