#include "stage/selection/windows.h"

#include <assert.h>
#include <string.h>

void sf_key_window_cut(sf_key_window *window, int bits)
{
    assert(bits > 0 && bits < 32);
    const uint64_t span = window->high - window->low;
    window->shift = (uint8_t)(sf_bit_length(span) > bits ? sf_bit_length(span) - bits : 0);
    window->bucket_count = (uint32_t)(span >> window->shift) + 1;
}

void sf_key_window_close(const sf_key_window *window, sf_tally *total, size_t digits)
{
    int64_t *sums = total->counts + digits * window->first_bucket;
    for (size_t i = digits; i < digits * window->bucket_count; i++) sums[i] += sums[i - digits];
}

sf_bucket_run sf_key_window_run(const sf_key_window *window, const sf_tally *total, size_t digits)
{
    return (sf_bucket_run){window->bucket_count, digits,
                           total->counts + digits * window->first_bucket,
                           total->maxima + 2 * (size_t)window->first_bucket, false};
}

const int64_t *sf_bucket_run_weight(sf_bucket_run run, size_t count)
{
    static const int64_t nothing[SF_MAX_DIGITS];
    assert(count <= run.count);
    return count ? run.through + (count - 1) * run.digits : nothing;
}

int64_t sf_bucket_run_size(sf_bucket_run run, size_t count)
{
    int64_t size = 0;
    for (size_t k = 0; k < run.digits; k++) size += sf_bucket_run_weight(run, count)[k];
    return size;
}

/* Whether the wanted value lies in the first buckets of a run, whose weight is `inside`. */
typedef bool reach_test(const void *wanted, const int64_t *inside);

static size_t find_bucket(sf_bucket_run run, reach_test *reaches, const void *wanted)
{
    size_t bucket = 0;
    for (size_t last = run.count - 1; bucket < last;) {
        const size_t middle = (bucket + last) / 2;
        if (reaches(wanted, sf_bucket_run_weight(run, middle + 1)))
            last = middle;
        else
            bucket = middle + 1;
    }
    return bucket;
}

static void enter_bucket(sf_bucket_run run, size_t bucket, sf_key_range *range, int64_t *below)
{
    for (size_t k = 0; k < run.digits; k++) below[k] += sf_bucket_run_weight(run, bucket)[k];
    range->low = sf_extremes_least(&run.extremes[2 * bucket]);
    range->high = sf_extremes_greatest(&run.extremes[2 * bucket]);
    range->size = range->low == range->high
                      ? 0
                      : sf_bucket_run_size(run, bucket + 1) - sf_bucket_run_size(run, bucket);
}

static bool reaches_place(const void *place, const int64_t *inside)
{
    return *inside > *(const int64_t *)place;
}

size_t sf_bucket_run_find(sf_bucket_run run, int64_t place)
{
    return find_bucket(run, reaches_place, &place);
}

/* Ends a search whose places, counted within its range, are each the first or the last there. */
static void end_at_extremes(sf_key_range *range, int64_t first, int64_t last)
{
    if (last == 0)
        *range = (sf_key_range){range->low, range->low, 0};
    else if (first == range->size - 1)
        *range = (sf_key_range){range->high, range->high, 0};
    else if (first == 0 && last == range->size - 1)
        range->size = 0;
}

void sf_narrow_to_places(sf_bucket_run run, int64_t first, int64_t last, sf_key_range *range,
                         int64_t *below)
{
    assert(run.digits == 1 && (last == first || last == first + 1));
    const int64_t first_inside = first - *below, last_inside = last - *below;
    const size_t bucket = sf_bucket_run_find(run, first_inside);
    if (!reaches_place(&last_inside, sf_bucket_run_weight(run, bucket + 1))) {
        const size_t next = sf_bucket_run_find(run, last_inside);
        *range = (sf_key_range){sf_extremes_greatest(&run.extremes[2 * bucket]),
                                sf_extremes_least(&run.extremes[2 * next]), 0};
        return;
    }
    enter_bucket(run, bucket, range, below);
    if (range->size != 0 && !run.has_bounds) end_at_extremes(range, first - *below, last - *below);
}

typedef struct {
    sf_digits digits;
    const int64_t *below, *total;
    double share;
} wanted_share;

static bool reaches_share(const void *context, const int64_t *inside)
{
    const wanted_share *wanted = context;
    const size_t digits = (size_t)wanted->digits.count;
    int64_t sum[SF_MAX_DIGITS];
    for (size_t k = 0; k < digits; k++) sum[k] = wanted->below[k] + inside[k];
    if (wanted->share == 1) return memcmp(sum, wanted->total, digits * sizeof *sum) == 0;
    const double share = sf_wide_ratio(sf_digits_value(wanted->digits, sum),
                                       sf_digits_value(wanted->digits, wanted->total));
    return share > 0 && share >= wanted->share;
}

void sf_narrow_to_share(sf_bucket_run run, sf_digits digits, const int64_t *total, double share,
                        sf_key_range *range, int64_t *below)
{
    assert(run.digits == (size_t)digits.count);
    const wanted_share wanted = {digits, below, total, share};
    enter_bucket(run, find_bucket(run, reaches_share, &wanted), range, below);
}
