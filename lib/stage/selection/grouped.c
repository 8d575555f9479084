#include "stage/selection/grouped.h"

#include <assert.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "core/fixed_point.h"
#include "core/memory.h"
#include "stage/selection/windows.h"

/* In one pass, for all groups together, unless they are too many for even two each. */
enum { MOST_BUCKETS = 1 << 15 };

/* The first pass finds each group's weight, and the extremes of either sign. Finer buckets over all
 * keys would nearly all stay empty. */
enum { FIRST_BITS = 1, MOST_BITS = 6 };

/* Of one group. */
typedef struct {
    sf_key_range range;
    int64_t below, first, last; /* as sf_narrow_to_places takes them */
} search;

/* Returns how many buckets they take. No finite value has a key in the window of a search that has
 * ended. */
static size_t cut_windows(const search *searches, size_t count, int bits, sf_key_window *windows)
{
    size_t buckets = 0;
    for (size_t g = 0; g < count; g++) {
        const sf_key_range range = searches[g].range;
        windows[g] = (sf_key_window){0};
        if (range.size == 0) continue;
        windows[g] = (sf_key_window){
            .low = range.low, .high = range.high, .first_bucket = (uint32_t)buckets};
        sf_key_window_cut(&windows[g], bits);
        buckets += windows[g].bucket_count;
    }
    assert(buckets <= UINT32_MAX);
    return buckets;
}

/* Drops the rows that lie outside their window, so that later passes are short. That is done for a
 * run of rows first, since a branch on it could not be foreseen. */
static void count_block(sf_grouped_block *block, const sf_key_window *windows, double weight_scale,
                        const sf_tally *lane)
{
    enum { RUN = 512 };
    const sf_grouped_block own = *block;
    /* Among light rows, a weight of 1 would not fit. */
    const int64_t unit = own.weights ? 0 : sf_fixed_point_weight(1, weight_scale);
    int64_t *weights = lane->counts;
    uint64_t *extremes = lane->maxima;
    uint16_t *kept = own.rows;
    for (size_t first = 0; first < own.count; first += RUN) {
        uint64_t keys[RUN];
        uint32_t buckets[RUN];
        size_t count = 0;
        for (size_t i = first, end = sf_min(first + RUN, own.count); i < end; i++) {
            const size_t r = own.rows[i];
            const sf_key_window *window = &windows[own.groups[r]];
            const uint64_t key = keys[count] = sf_key_of(own.targets[r] - own.margins[r]);
            buckets[count] = (uint32_t)sf_key_window_bucket(window, key);
            kept[count] = (uint16_t)r;
            count += sf_key_window_holds(window, key);
        }
        for (size_t i = 0; i < count; i++) {
            weights[buckets[i]] +=
                own.weights ? sf_fixed_point_weight(own.weights[kept[i]], weight_scale) : unit;
            sf_extremes_note(&extremes[2 * (size_t)buckets[i]], keys[i]);
        }
        kept += count;
    }
    block->count = (size_t)(kept - own.rows);
}

/* Collective. */
static sf_summary count_rows(const sf_grouped_rows *rows, const sf_key_window *windows,
                             size_t buckets)
{
    sf_summary summary = sf_summary_create(sf_bucket_shape(buckets, 1), rows->team->threads);
#pragma omp parallel for num_threads(rows->team->threads) schedule(guided)
    for (size_t b = 0; b < rows->block_count; b++)
        count_block(&rows->blocks[b], windows, rows->weight_scale,
                    &summary.lanes[omp_get_thread_num()]);
    sf_summary_merge(&summary, rows->team);
    return summary;
}

/* The last unit of the wanted weight and the one after it belong to different values only if the
 * share is reached exactly. */
static void choose_places(search *own, int64_t weight, double share)
{
    const int64_t wanted = (int64_t)fmax(ceil(fmin(share, 1) * (double)weight), 1);
    own->first = (wanted < weight ? wanted : weight) - 1;
    own->last = wanted < weight ? wanted : weight - 1;
    own->range.size = weight;
}

static int affordable_bits(size_t window_count)
{
    int bits = MOST_BITS;
    while (bits > 1 && window_count << bits > MOST_BUCKETS) bits--;
    return bits;
}

static double value_found(sf_key_range neighbours)
{
    const double low = sf_value_of(neighbours.low), high = sf_value_of(neighbours.high);
    return neighbours.low == neighbours.high ? low : (low + high) / 2;
}

void sf_select_in_groups(const sf_grouped_rows *rows, double share, sf_group_quantile *quantiles)
{
    const size_t count = rows->group_count;
    search *searches = sf_alloc(count, sizeof *searches);
    sf_key_window *windows = sf_alloc(count, sizeof *windows);
    for (size_t g = 0; g < count; g++) searches[g].range = (sf_key_range){0, UINT64_MAX, INT64_MAX};

    for (size_t pass = 0, open = count; open > 0; pass++) {
        const int bits = pass == 0 ? FIRST_BITS : affordable_bits(open);
        const size_t buckets = cut_windows(searches, count, bits, windows);
        sf_summary summary = count_rows(rows, windows, buckets);
        for (size_t g = 0; g < count; g++) {
            search *own = &searches[g];
            if (own->range.size == 0) continue;
            sf_key_window_close(&windows[g], &summary.total, 1);
            const sf_bucket_run run = sf_key_window_run(&windows[g], &summary.total, 1);
            if (pass == 0) {
                quantiles[g].weight = sf_bucket_run_size(run, run.count);
                choose_places(own, quantiles[g].weight, share);
            }
            assert(sf_bucket_run_size(run, run.count) == own->range.size);
            if (own->range.size > 0)
                sf_narrow_to_places(run, own->first, own->last, &own->range, &own->below);
            open -= own->range.size == 0;
        }
        sf_summary_free(&summary);
    }

    for (size_t g = 0; g < count; g++)
        quantiles[g].value = quantiles[g].weight > 0 ? value_found(searches[g].range) : 0;
    free(windows);
    free(searches);
}
