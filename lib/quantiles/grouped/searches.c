#include "quantiles/grouped/searches.h"

#include <stdlib.h>

#include "core/memory.h"
#include "quantiles/grouped/order.h"
#include "stage/selection/selector.h"

/* More than any search takes. */
enum { MOST_PASSES = 64 };

/* The rest of a frame, after its windows. */
typedef struct {
    size_t count, digits;
    sf_key_range *ranges; /* [count] */
    int64_t *below;       /* [count][digits] the weight of the values below each range */
    int64_t *total;       /* [digits] */
} searches;

static searches searches_of(const sf_search_shape *shape, sf_search_frame *frame)
{
    const size_t count = sf_probability_count(shape->problem), digits = (size_t)shape->digits.count;
    sf_key_range *ranges = (sf_key_range *)(frame->windows + count);
    int64_t *below = (int64_t *)(ranges + count);
    return (searches){count, digits, ranges, below, below + count * digits};
}

size_t sf_search_frame_words(const sf_search_shape *shape)
{
    const size_t count = sf_probability_count(shape->problem);
    const size_t bytes =
        sizeof(sf_search_frame) + count * (sizeof(sf_key_window) + sizeof(sf_key_range));
    return bytes / sizeof(uint64_t) + (count + 1) * (size_t)shape->digits.count;
}

static size_t bucket_words(const sf_search_shape *shape)
{
    return SF_EXTREME_WORDS + (size_t)shape->digits.count;
}

size_t sf_search_sum_words(const sf_search_shape *shape)
{
    return shape->buckets * bucket_words(shape);
}

static bool is_weighted(const sf_search_shape *shape)
{
    return shape->problem->settings->weighted;
}

/* Keys past the room are only counted, which shows when the pass ends. */
static void keep_keys(const sf_search_shape *shape, uint64_t *sums, const uint64_t *keys,
                      size_t count)
{
    const size_t room = sf_search_sum_words(shape) - 1;
    if (count <= room && sums[0] <= room - count)
        memcpy(sums + 1 + sums[0], keys, count * sizeof *keys);
    sums[0] += count;
}

/* A frame may come from a checkpoint, so nothing in it is trusted as an index. */
void sf_search_add(const sf_search_shape *shape, const sf_search_frame *frame,
                   const sf_key_window *window, uint64_t *sums, uint64_t key, const int64_t *weight)
{
    if (frame->keeps_values) {
        keep_keys(shape, sums, &key, 1);
    } else if (window->shift < 64) {
        const size_t bucket = sf_key_window_bucket(window, key) & (shape->buckets - 1);
        sf_search_count(sums, bucket, key, weight, (size_t)shape->digits.count);
    }
}

void sf_search_combine(const sf_search_shape *shape, size_t pass, const sf_search_frame *frame,
                       uint64_t *into, const uint64_t *from)
{
    if (pass == 0 && !is_weighted(shape)) {
        for (size_t bucket = 0; bucket < shape->buckets; bucket++) into[bucket] += from[bucket];
        return;
    }
    if (frame->keeps_values) {
        keep_keys(shape, into, from + 1, from[0]);
        return;
    }
    const size_t words = bucket_words(shape), end = sf_search_sum_words(shape);
    for (size_t at = 0; at < end; at += words) {
        if (from[at] == 0) continue;
        for (size_t w = at; w < at + SF_EXTREME_WORDS; w++) into[w] = sf_max(into[w], from[w]);
        for (size_t w = at + SF_EXTREME_WORDS; w < at + words; w++) into[w] += from[w];
    }
}

static double place_of(const sf_search_shape *shape, const searches *all, size_t i)
{
    return sf_quantile_place(shape->problem, i, (double)*all->total);
}

static void narrow(const sf_search_shape *shape, const searches *all, size_t i, sf_bucket_run run)
{
    int64_t *below = all->below + i * all->digits;
    if (is_weighted(shape)) {
        sf_narrow_to_share(run, shape->digits, all->total,
                           shape->problem->settings->probabilities.items[i], &all->ranges[i],
                           below);
        return;
    }
    const double place = place_of(shape, all, i);
    sf_narrow_to_places(run, (int64_t)place, (int64_t)ceil(place), &all->ranges[i], below);
}

static void end_without_values(const searches *all)
{
    for (size_t i = 0; i < all->count; i++)
        all->ranges[i] = (sf_key_range){sf_key_of(NAN), sf_key_of(NAN), 0};
}

/* The first bucket whose running count passes a place, or else the last. */
static size_t bucket_of_place(const uint64_t *through, size_t count, double place)
{
    const uint64_t whole = (uint64_t)place;
    size_t first = 0;
    for (size_t left = count; left > 1; left -= left / 2)
        first += through[first + left / 2 - 1] <= whole ? left / 2 : 0;
    return first;
}

/* After a first pass that only counted. A range runs from the bucket of one neighbour to that of
 * the other, and takes in the ranges that it meets, so that any two are the same or apart. */
static void begin_from_counts(const sf_search_shape *shape, sf_first_cut cut, const searches *all,
                              uint64_t *through)
{
    const size_t count = (size_t)cut.buckets;
    for (size_t b = 1; b < count; b++) through[b] += through[b - 1];
    *all->total = (int64_t)(through[count - 1] & INT64_MAX);
    end_without_values(all);
    if (*all->total == 0) return;
    bool *joins_next = sf_alloc(count, sizeof *joins_next);
    for (size_t i = 0; i < all->count; i++) {
        const double place = place_of(shape, all, i);
        const size_t last = bucket_of_place(through, count, ceil(place));
        for (size_t b = bucket_of_place(through, count, floor(place)); b < last; b++)
            joins_next[b] = true;
    }
    for (size_t i = 0; i < all->count; i++) {
        size_t first = bucket_of_place(through, count, floor(place_of(shape, all, i))),
               last = first;
        while (first > 0 && joins_next[first - 1]) first--;
        while (joins_next[last]) last++;
        const uint64_t below = first > 0 ? through[first - 1] : 0;
        all->below[i] = (int64_t)below;
        all->ranges[i] =
            (sf_key_range){sf_first_cut_start(cut, first), sf_first_cut_start(cut, last + 1) - 1,
                           (int64_t)(through[last] - below)};
    }
    free(joins_next);
}

static void begin_from_buckets(const sf_search_shape *shape, const searches *all, sf_tally *tally)
{
    const sf_key_window whole = {.bucket_count = (uint32_t)shape->buckets};
    sf_key_window_close(&whole, tally, all->digits);
    const sf_bucket_run run = sf_key_window_run(&whole, tally, all->digits);
    memcpy(all->total, sf_bucket_run_weight(run, run.count), all->digits * sizeof *all->total);
    end_without_values(all);
    if (sf_bucket_run_size(run, run.count) == 0) return;
    for (size_t i = 0; i < all->count; i++) narrow(shape, all, i, run);
}

/* Returns whether every window had the values that were expected. */
static bool narrow_windows(const sf_search_shape *shape, const sf_search_frame *frame,
                           const searches *all, sf_tally *tally)
{
    for (size_t w = 0; w < frame->window_count; w++) {
        const sf_key_window *window = &frame->windows[w];
        if ((size_t)window->first_bucket + window->bucket_count > shape->buckets) return false;
        sf_key_window_close(window, tally, all->digits);
    }
    for (size_t i = 0; i < all->count; i++) {
        if (all->ranges[i].size == 0) continue;
        const sf_key_window *window = sf_search_window(frame, all->count, all->ranges[i].low);
        if (window->bucket_count == 0) return false;
        const sf_bucket_run run = sf_key_window_run(window, tally, all->digits);
        if (sf_bucket_run_size(run, run.count) != all->ranges[i].size) return false;
        narrow(shape, all, i, run);
    }
    return true;
}

/* A pass wants a bucket's words together, and the steps of a selection want them apart. */
static bool narrow_by_buckets(const sf_search_shape *shape, size_t pass,
                              const sf_search_frame *frame, const searches *all,
                              const uint64_t *sums)
{
    sf_tally tally = {.counts = sf_resize(NULL, shape->buckets * all->digits, sizeof(int64_t)),
                      .maxima =
                          sf_resize(NULL, shape->buckets * SF_EXTREME_WORDS, sizeof(uint64_t))};
    for (size_t b = 0; b < shape->buckets; b++, sums += bucket_words(shape)) {
        memcpy(tally.maxima + b * SF_EXTREME_WORDS, sums, SF_EXTREME_WORDS * sizeof *sums);
        for (size_t k = 0; k < all->digits; k++)
            tally.counts[b * all->digits + k] = (int64_t)sums[SF_EXTREME_WORDS + k];
    }
    if (pass == 0) begin_from_buckets(shape, all, &tally);
    const bool is_sound = pass == 0 || narrow_windows(shape, frame, all, &tally);
    free(tally.counts);
    free(tally.maxima);
    return is_sound;
}

/* Sets the places of a search's two neighbours among the kept keys, if they are there. */
static bool place_among_kept(const sf_search_shape *shape, const sf_search_frame *frame,
                             const searches *all, size_t i, size_t kept, size_t places[2])
{
    const sf_key_window *window = sf_search_window(frame, all->count, all->ranges[i].low);
    const double place = place_of(shape, all, i);
    places[0] = window->first_bucket + (size_t)place - (size_t)all->below[i];
    places[1] = places[0] + (place > floor(place));
    return places[0] < kept && places[1] < kept;
}

static bool select_among_kept(const sf_search_shape *shape, const sf_search_frame *frame,
                              const searches *all, uint64_t *sums)
{
    const sf_key_window *last = &frame->windows[frame->window_count - 1];
    const size_t kept = sums[0];
    uint64_t *keys = sums + 1;
    bool is_sound = kept == (size_t)last->first_bucket + last->bucket_count &&
                    kept < sf_search_sum_words(shape);
    size_t(*places)[2] = sf_alloc(all->count, sizeof *places);
    size_t *wanted = sf_alloc(all->count, sizeof *places), open = 0;
    for (size_t i = 0; is_sound && i < all->count; i++) {
        if (all->ranges[i].size == 0) continue;
        is_sound = place_among_kept(shape, frame, all, i, kept, places[i]);
        memcpy(wanted + 2 * open++, places[i], sizeof *places);
    }
    if (is_sound) sf_select_keys(keys, kept, wanted, 2 * open);
    for (size_t i = 0; is_sound && i < all->count; i++)
        if (all->ranges[i].size != 0)
            all->ranges[i] = (sf_key_range){keys[places[i][0]], keys[places[i][1]], 0};
    free(wanted);
    free(places);
    return is_sound;
}

static int compare_ranges(const void *a, const void *b)
{
    const uint64_t x = ((const sf_key_range *)a)->low, y = ((const sf_key_range *)b)->low;
    return (x > y) - (x < y);
}

/* Fills `distinct`, [count], with the ranges of the open searches in rising order, and counts them.
 * Two ranges are the same or apart. */
static size_t list_open_ranges(const searches *all, sf_key_range *distinct)
{
    memcpy(distinct, all->ranges, all->count * sizeof *distinct);
    qsort(distinct, all->count, sizeof *distinct, compare_ranges);
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++)
        if (distinct[i].size != 0 && (count == 0 || distinct[count - 1].low != distinct[i].low))
            distinct[count++] = distinct[i];
    return count;
}

/* Where values are kept, a window's buckets stand for its values' places once they are in order. */
static void plan_windows(const sf_search_shape *shape, const searches *all, sf_search_frame *frame)
{
    sf_key_range *ranges = sf_alloc(all->count, sizeof *ranges);
    const size_t count = list_open_ranges(all, ranges);
    double values = 0;
    for (size_t w = 0; w < count; w++) values += (double)ranges[w].size;
    frame->window_count = (uint32_t)count;
    frame->keeps_values = !is_weighted(shape) && values < (double)sf_search_sum_words(shape);
    frame->windows[0] = (sf_key_window){0}; /* which holds no number's key */
    uint32_t used = 0;
    for (size_t w = 0; w < count; w++) {
        sf_key_window *window = &frame->windows[w];
        *window =
            (sf_key_window){ranges[w].low, ranges[w].high, used, (uint32_t)ranges[w].size, 0, 0};
        if (!frame->keeps_values)
            sf_key_window_cut(window, sf_bit_length(shape->buckets / count) - 1);
        used += window->bucket_count;
    }
    free(ranges);
}

sf_search_outcome sf_search_advance(const sf_search_shape *shape, sf_first_cut cut, size_t pass,
                                    sf_search_frame *frame, uint64_t *sums)
{
    const searches all = searches_of(shape, frame);
    if (pass > 0 && frame->window_count == 0) return SF_SEARCH_ENDED;
    if (pass >= MOST_PASSES || frame->window_count > all.count) return SF_SEARCH_LOST;
    bool is_sound = true;
    if (pass == 0 && !is_weighted(shape))
        begin_from_counts(shape, cut, &all, sums);
    else if (pass > 0 && frame->keeps_values)
        is_sound = select_among_kept(shape, frame, &all, sums);
    else
        is_sound = narrow_by_buckets(shape, pass, frame, &all, sums);
    if (!is_sound) return SF_SEARCH_LOST;
    plan_windows(shape, &all, frame);
    memset(sums, 0, sf_search_sum_words(shape) * sizeof *sums);
    return frame->window_count > 0 ? SF_SEARCH_GOES_ON : SF_SEARCH_ENDED;
}

void sf_search_finish(const sf_search_shape *shape, sf_search_frame *frame, double *quantiles)
{
    const searches all = searches_of(shape, frame);
    for (size_t i = 0; i < all.count; i++) {
        const double low = sf_value_of(all.ranges[i].low), high = sf_value_of(all.ranges[i].high);
        quantiles[i] = isnan(low)           ? NAN
                       : is_weighted(shape) ? low
                                            : sf_interpolate(low, high, place_of(shape, &all, i));
    }
}
