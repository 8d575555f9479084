#include "stage/selection/buckets.h"

#include <assert.h>
#include <stdlib.h>

#include "core/memory.h"
#include "stage/selection/sharing.h"

/* A window has up to 2^MOST_BITS buckets. All together stay within USUAL_BUCKETS while each can
 * have 2^FAIR_BITS, and then within MOST_BUCKETS while each can have 2^FEWEST_BITS. Checkpoints
 * depend on these. */
enum { USUAL_BUCKETS = 1 << 20, MOST_BUCKETS = 1 << 22 };
enum { FEWEST_BITS = 2, FAIR_BITS = 4, AMPLE_BITS = 12, MOST_BITS = 16 };

/* A pass over candidates is short, and costs what its buckets cost. */
enum { CANDIDATE_BUCKETS = 1 << 16, FEWEST_CANDIDATE_BITS = 6 };

enum { HOLES_PER_WINDOW = 64, RUN = 2048 };

/* Beside those of its finite values, a whole column has buckets for −∞, +∞ and NaN. */
enum { SPECIAL_BUCKETS = 3 };

typedef struct {
    sf_key_window *windows; /* in rising order */
    size_t count;
    sf_sieve sieve;
} column_plan;

struct sf_buckets {
    column_plan *plans;
    size_t columns, window_count;
    sf_bucket_use use;
    bool whole;
    int most_bits;
    sf_digits digits;
    sf_shared_summary shared;
};

static int clamp(int number, int lowest, int highest)
{
    return number < lowest ? lowest : number > highest ? highest : number;
}

static int compare_windows(const void *a, const void *b)
{
    const uint64_t x = ((const sf_key_window *)a)->low, y = ((const sf_key_window *)b)->low;
    return (x > y) - (x < y);
}

/* The widest window is the band, since one that reaches 0 has half of all keys. Slices are as wide
 * as the widest of the others, so each of those opens at most two holes. */
static sf_sieve make_sieve(const sf_key_window *windows, size_t count)
{
    sf_sieve sieve = {.holes = SF_FEWEST_HOLES};
    while (sieve.holes < HOLES_PER_WINDOW * count) sieve.holes *= 2;
    const sf_key_window *widest = windows, *end = windows + count;
    for (const sf_key_window *w = windows; w < end; w++)
        if (w->high - w->low > widest->high - widest->low) widest = w;
    for (const sf_key_window *w = windows; w < end; w++)
        if (w != widest) sieve.shift = clamp(sf_bit_length(w->high - w->low), sieve.shift, 63);
    sieve.open = sf_alloc(sieve.holes / 64, sizeof *sieve.open);
    for (size_t i = 0; i < 2 * count; i++) {
        const uint64_t key = i % 2 ? windows[i / 2].high : windows[i / 2].low;
        const uint64_t hole = key >> sieve.shift & (sieve.holes - 1);
        sieve.open[hole / 64] |= (uint64_t)(&windows[i / 2] != widest) << hole % 64;
    }
    if (count == 0) return sieve;
    sieve.band = widest->low;
    sieve.band_keys = widest->high - widest->low + 1;
    return sieve;
}

static column_plan plan_column(const sf_key_range *ranges, size_t count)
{
    sf_key_window *windows = sf_alloc(count, sizeof *windows);
    size_t open = 0, distinct = 0;
    for (const sf_key_range *range = ranges; range < ranges + count; range++)
        if (range->size > 0)
            windows[open++] =
                (sf_key_window){.low = range->low,
                                .high = range->high,
                                .size_bits = (uint8_t)sf_bit_length((uint64_t)range->size)};
    qsort(windows, open, sizeof *windows, compare_windows);
    for (size_t i = 0; i < open; i++)
        if (i == 0 || windows[i].low != windows[distinct - 1].low) windows[distinct++] = windows[i];
    const column_plan plan = {sf_copy(windows, distinct, sizeof *windows), distinct,
                              make_sieve(windows, distinct)};
    free(windows);
    return plan;
}

static int affordable_bits(size_t window_count)
{
    const int fewest =
        clamp(sf_bit_length(MOST_BUCKETS / window_count) - 1, FEWEST_BITS, FAIR_BITS);
    return clamp(sf_bit_length(USUAL_BUCKETS / window_count) - 1, fewest, MOST_BITS);
}

/* Few values need fewer buckets than the budget may allow. */
static void cut_window(const sf_buckets *self, sf_key_window *w)
{
    const int useful = self->use == SF_CANDIDATES
                           ? w->size_bits - 3
                           : clamp(w->size_bits + (self->whole ? 4 : 8), AMPLE_BITS, MOST_BITS);
    const int bits = clamp(clamp(useful, FEWEST_BITS, self->most_bits), FEWEST_BITS,
                           affordable_bits(self->window_count));
    sf_key_window_cut(w, bits);
    if (self->whole) w->bucket_count = (UINT32_C(1) << bits) + SPECIAL_BUCKETS;
}

sf_buckets *sf_buckets_create(const sf_key_range *ranges, size_t columns, size_t per_column,
                              sf_bucket_use use, sf_digits digits, size_t threads)
{
    sf_buckets *self = sf_alloc(1, sizeof *self);
    *self = (sf_buckets){.plans = sf_alloc(columns, sizeof(column_plan)),
                         .columns = columns,
                         .use = use,
                         .whole = use == SF_WHOLE_COLUMNS,
                         .most_bits = MOST_BITS,
                         .digits = digits};
    for (size_t c = 0; c < columns; c++) {
        self->plans[c] = plan_column(ranges + c * per_column, per_column);
        self->window_count += self->plans[c].count;
    }
    if (use == SF_CANDIDATES)
        self->most_bits = clamp(sf_bit_length(CANDIDATE_BUCKETS / (self->window_count + 1)) - 1,
                                FEWEST_CANDIDATE_BITS, AMPLE_BITS);
    uint32_t buckets = 0;
    for (const column_plan *plan = self->plans; plan < self->plans + columns; plan++) {
        for (sf_key_window *w = plan->windows; w < plan->windows + plan->count; w++) {
            cut_window(self, w);
            w->first_bucket = buckets;
            buckets += w->bucket_count;
        }
    }
    sf_summary_shape shape = sf_bucket_shape(buckets, (size_t)digits.count);
    shape.is_dense = !self->whole;
    self->shared = sf_shared_summary_create(shape, columns, use == SF_CANDIDATES ? 1 : threads);
    return self;
}

void sf_buckets_destroy(sf_buckets *self)
{
    if (!self) return;
    for (size_t c = 0; c < self->columns; c++) {
        free(self->plans[c].windows);
        free(self->plans[c].sieve.open);
    }
    sf_shared_summary_free(&self->shared);
    free(self->plans);
    free(self);
}

double sf_buckets_bytes(size_t columns, size_t windows, size_t digits, size_t threads,
                        size_t copies)
{
    const size_t crowded =
        sf_max(sf_min(windows << FAIR_BITS, MOST_BUCKETS), windows << FEWEST_BITS);
    const size_t buckets =
        sf_min(sf_max(USUAL_BUCKETS, crowded), windows << MOST_BITS) + SPECIAL_BUCKETS * columns;
    const size_t plans = windows * (sizeof(sf_key_window) + 2 * HOLES_PER_WINDOW / 8) +
                         columns * (sizeof(column_plan) + SF_FEWEST_HOLES / 8);
    const sf_summary_shape shape = sf_bucket_shape(buckets, digits);
    return sf_summary_bytes(shape, copies + sf_shared_lane_count(shape, threads)) + (double)plans;
}

size_t sf_buckets_window_count(const sf_buckets *self)
{
    return self->window_count;
}

/* The last window that starts at or below `key`, or else the first. */
static const sf_key_window *find_window(const column_plan *plan, uint64_t key)
{
    const sf_key_window *found = plan->windows;
    for (size_t count = plan->count; count > 1; count -= count / 2)
        found += found[count / 2].low <= key ? count / 2 : 0;
    return found;
}

/* The values of one run that lie in a window. */
typedef struct {
    uint64_t keys[RUN], buckets[RUN];
    uint32_t rows[RUN];
    double weights[RUN];
    size_t count;
} hits;

/* Each step has a loop of its own, in which no value waits for the one before it. */
static void find_hits(const column_plan *plan, const sf_kernels *kernels, const double *values,
                      const double *weights, size_t count, hits *found)
{
    uint32_t rows[RUN], owners[RUN];
    const size_t sifted = kernels->sift(values, count, plan->sieve, rows);
    const sf_key_window *windows = plan->windows;
    for (size_t i = 0; i < sifted; i++) found->keys[i] = sf_key_of(values[rows[i]]);
    memset(owners, 0, sifted * sizeof *owners);
    for (size_t left = plan->count; left > 1; left -= left / 2)
        for (size_t i = 0; i < sifted; i++)
            owners[i] += (uint32_t)(left / 2) &
                         -(uint32_t)(windows[owners[i] + left / 2].low <= found->keys[i]);
    for (size_t i = 0; i < sifted; i++) {
        const sf_key_window *w = &windows[owners[i]];
        found->buckets[i] = sf_key_window_bucket(w, found->keys[i]);
        owners[i] = sf_key_window_holds(w, found->keys[i]);
    }
    size_t kept = 0;
    for (size_t i = 0; i < sifted; kept += owners[i++]) {
        found->keys[kept] = found->keys[i];
        found->buckets[kept] = found->buckets[i];
        found->rows[kept] = rows[i];
    }
    found->count = kept;
    for (size_t i = 0; weights && i < kept; i++) found->weights[i] = weights[found->rows[i]];
}

static void keep_hits(const hits *found, const double *values, bool weighted, size_t thread,
                      size_t column, sf_candidates *kept)
{
    double own[RUN];
    for (size_t i = 0; i < found->count; i++) own[i] = values[found->rows[i]];
    sf_candidates_add(kept, thread, column, own, weighted ? found->weights : NULL, found->count);
}

static inline void count_hits(const hits *found, bool whole, int64_t *counts, uint64_t *maxima)
{
#pragma GCC unroll 4
    for (size_t i = 0, count = found->count; i < count; i++) {
        const uint64_t bucket = found->buckets[i], key = found->keys[i];
        uint64_t *extremes = &maxima[2 * bucket];
        counts[bucket]++;
        /* In a whole column, few values are the first or last of their bucket so far. */
        if (!whole || __builtin_expect(key > extremes[0] || ~key > extremes[1], 0))
            sf_extremes_note(extremes, key);
    }
}

static void weigh_hits(const hits *found, const double *weights, sf_digits digits, int64_t *sums,
                       uint64_t *maxima)
{
    for (size_t i = 0; i < found->count; i++) {
        if (!(weights[i] > 0)) continue;
        sf_digits_add(digits, &sums[(size_t)digits.count * found->buckets[i]], weights[i]);
        sf_extremes_note(&maxima[2 * found->buckets[i]], found->keys[i]);
    }
}

void sf_buckets_fold(sf_buckets *self, const sf_kernels *kernels, size_t thread, size_t column,
                     const double *values, const double *weights, size_t count, sf_candidates *kept)
{
    assert(!(kept && self->whole));
    const column_plan *plan = &self->plans[column];
    if (plan->count == 0) return;
    const size_t base = self->whole ? plan->windows->first_bucket : 0;
    hits found;
    for (size_t first = 0; first < count; first += RUN) {
        const double *own_weights = weights ? weights + first : NULL;
        found.count = sf_min(RUN, count - first);
        if (self->whole)
            kernels->bucket_keys(values + first, found.count, plan->windows->shift, found.keys,
                                 found.buckets);
        else
            find_hits(plan, kernels, values + first, own_weights, found.count, &found);
        if (found.count == 0) continue;
        if (kept) keep_hits(&found, values + first, weights, thread, column, kept);
        const sf_tally *lane = sf_shared_summary_enter(&self->shared, thread, column);
        int64_t *sums = lane->counts + base * (size_t)self->digits.count;
        uint64_t *maxima = lane->maxima + 2 * base;
        if (weights)
            weigh_hits(&found, self->whole ? own_weights : found.weights, self->digits, sums,
                       maxima);
        else if (self->whole)
            count_hits(&found, true, sums, maxima);
        else
            count_hits(&found, false, sums, maxima);
        sf_shared_summary_leave(&self->shared, thread, column);
    }
}

sf_summary *sf_buckets_summary(sf_buckets *self)
{
    return &self->shared.summary;
}

void sf_buckets_close(sf_buckets *self, size_t column)
{
    const column_plan *plan = &self->plans[column];
    for (const sf_key_window *w = plan->windows; w < plan->windows + plan->count; w++)
        sf_key_window_close(w, &self->shared.summary.total, (size_t)self->digits.count);
}

sf_bucket_run sf_buckets_run(const sf_buckets *self, size_t column, uint64_t low)
{
    const sf_key_window *w = find_window(&self->plans[column], low);
    sf_bucket_run run =
        sf_key_window_run(w, &self->shared.summary.total, (size_t)self->digits.count);
    if (self->whole) run.count--; /* NaN's is last */
    return run;
}
