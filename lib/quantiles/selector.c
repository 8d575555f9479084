#include "quantiles/selector.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

/* Checkpoints depend on the first three, through the layout of the buckets. */
enum { BUCKET_BUDGET = 1 << 20, FEWEST_BITS = 4, MOST_BITS = 16, FILTER_BITS = 12 };

/* One wanted position. The search is over when low == high. Stored as four integers. */
typedef struct {
    uint64_t low, high; /* its window: the least and greatest key that it could have */
    int64_t count;      /* of values in the window */
    int64_t position;   /* among those */
} search;

typedef struct {
    uint64_t low, high;
    int64_t count;
    int shift; /* a key's bucket is first_bucket + ((key − low) >> shift) */
    size_t first_bucket;
} window;

/* The windows of a column, in order. They never overlap. */
typedef struct {
    window *windows;
    size_t count;
    /* One bit for each slice of their whole range, set if a window reaches into it. */
    int filter_shift;
    uint64_t filter[(1 << FILTER_BITS) / 64];
} column_plan;

struct sf_selector {
    size_t columns, positions, threads;
    int64_t passes;
    int64_t *counts;  /* [columns], after the first pass */
    search *searches; /* [columns][positions] */
    column_plan *plans;
    size_t window_count;
    sf_summary buckets;
};

static int bit_length(uint64_t number)
{
    return number ? 64 - __builtin_clzll(number) : 0;
}

/* How many bits of a window's keys choose its bucket. Few values need few buckets, except in the
 * first pass, where most buckets lie in ranges of exponents that the data do not use. */
static int bucket_bits(size_t window_count, int64_t values, bool first_pass)
{
    const int affordable = bit_length(BUCKET_BUDGET / window_count) - 1;
    const int useful = bit_length((uint64_t)values) + (first_pass ? 2 : 8);
    const int bits = affordable < useful ? affordable : useful;
    return bits < FEWEST_BITS ? FEWEST_BITS : bits > MOST_BITS ? MOST_BITS : bits;
}

static int shift_for(uint64_t span, int bits)
{
    return bit_length(span) > bits ? bit_length(span) - bits : 0;
}

static int compare_windows(const void *a, const void *b)
{
    const uint64_t x = ((const window *)a)->low, y = ((const window *)b)->low;
    return (x > y) - (x < y);
}

static void plan_column(column_plan *plan, const search *searches, size_t count)
{
    window *windows = sf_resize(plan->windows, count, sizeof *windows);
    *plan = (column_plan){.windows = windows};
    size_t open = 0;
    for (size_t i = 0; i < count; i++)
        if (searches[i].low != searches[i].high)
            windows[open++] = (window){
                .low = searches[i].low, .high = searches[i].high, .count = searches[i].count};
    qsort(windows, open, sizeof *windows, compare_windows);
    for (size_t i = 0; i < open; i++)
        if (i == 0 || windows[i].low != windows[plan->count - 1].low)
            windows[plan->count++] = windows[i];
    if (open == 0) return;

    plan->filter_shift = shift_for(windows[plan->count - 1].high - windows->low, FILTER_BITS);
    for (size_t i = 0; i < plan->count; i++)
        for (uint64_t slice = (windows[i].low - windows->low) >> plan->filter_shift;
             slice <= (windows[i].high - windows->low) >> plan->filter_shift; slice++)
            plan->filter[slice / 64] |= UINT64_C(1) << slice % 64;
}

/* The windows and buckets follow from the searches alone, so a checkpoint need not hold them. */
static void plan_pass(sf_selector *self)
{
    self->window_count = 0;
    for (size_t c = 0; c < self->columns; c++) {
        plan_column(&self->plans[c], &self->searches[c * self->positions], self->positions);
        self->window_count += self->plans[c].count;
    }
    size_t buckets = 0;
    for (size_t c = 0; c < self->columns; c++) {
        for (window *w = self->plans[c].windows; w < self->plans[c].windows + self->plans[c].count;
             w++) {
            w->shift = shift_for(w->high - w->low,
                                 bucket_bits(self->window_count, w->count, self->passes == 0));
            w->first_bucket = buckets;
            buckets += ((w->high - w->low) >> w->shift) + 1;
        }
    }
    sf_summary_free(&self->buckets);
    self->buckets = sf_summary_create((sf_summary_shape){.counts = buckets, .maxima = 2 * buckets},
                                      self->threads);
}

sf_selector *sf_selector_create(size_t columns, size_t positions, int64_t most_values,
                                size_t threads)
{
    sf_selector *self = sf_alloc(1, sizeof *self);
    *self = (sf_selector){.columns = columns,
                          .positions = positions,
                          .threads = threads,
                          .counts = sf_alloc(columns, sizeof(int64_t)),
                          .searches = sf_alloc(columns * positions, sizeof(search)),
                          .plans = sf_alloc(columns, sizeof(column_plan))};
    for (size_t i = 0; i < columns * positions; i++)
        self->searches[i] = (search){sf_key_of(-INFINITY), sf_key_of(INFINITY), most_values, 0};
    plan_pass(self);
    return self;
}

void sf_selector_destroy(sf_selector *self)
{
    for (size_t c = 0; c < self->columns; c++) free(self->plans[c].windows);
    sf_summary_free(&self->buckets);
    free(self->plans);
    free(self->searches);
    free(self->counts);
    free(self);
}

double sf_selector_bytes(size_t columns, size_t positions, int64_t most_values, size_t threads)
{
    const size_t windows = columns * sf_min(positions, (size_t)most_values);
    const size_t buckets = sf_max(BUCKET_BUDGET, windows << FEWEST_BITS);
    return sf_summary_bytes((sf_summary_shape){.counts = buckets, .maxima = 2 * buckets}, threads) +
           (double)(columns * positions * (sizeof(search) + sizeof(window)));
}

/* The last window that starts at or below `key`. */
static const window *find_window(const column_plan *plan, uint64_t key)
{
    const window *found = plan->windows;
    for (size_t count = plan->count; count > 1; count -= count / 2)
        found += found[count / 2].low <= key ? count / 2 : 0;
    return found;
}

void sf_selector_fold(sf_selector *self, size_t thread, size_t column, const double *values,
                      size_t count)
{
    enum { RUN = 256 };
    const column_plan *plan = &self->plans[column];
    if (plan->count == 0) return;
    const sf_tally lane = self->buckets.lanes[thread];
    const uint64_t low = plan->windows->low, span = plan->windows[plan->count - 1].high - low;
    for (size_t first = 0; first < count; first += RUN) {
        /* Filtering has no branch, as its outcome is unpredictable. NaN's keys are out of range. */
        uint64_t keys[RUN];
        size_t kept = 0;
        for (size_t r = first; r < sf_min(first + RUN, count); r++) {
            const uint64_t key = keys[kept] = sf_key_of(values[r]);
            const uint64_t slice = ((key - low) >> plan->filter_shift) % (1 << FILTER_BITS);
            kept += (key - low <= span) & (plan->filter[slice / 64] >> slice % 64);
        }
        for (size_t i = 0; i < kept; i++) {
            const window *w = find_window(plan, keys[i]);
            if (keys[i] > w->high) continue;
            const size_t bucket = w->first_bucket + ((keys[i] - w->low) >> w->shift);
            lane.counts[bucket]++;
            sf_extremes_note(&lane.maxima[2 * bucket], keys[i]);
        }
    }
}

void sf_selector_merge(sf_selector *self, const sf_team *team)
{
    sf_summary_merge(&self->buckets, team);
}

/* Turns a window's counts into running totals, and returns its number of buckets. */
static size_t accumulate(int64_t *counts, const window *w)
{
    const size_t buckets = ((w->high - w->low) >> w->shift) + 1;
    for (size_t b = 1; b < buckets; b++)
        counts[w->first_bucket + b] += counts[w->first_bucket + b - 1];
    return buckets;
}

static void narrow_search(search *wanted, const window *w, const sf_tally *total)
{
    const int64_t *through = total->counts + w->first_bucket;
    size_t bucket = 0;
    for (size_t last = (w->high - w->low) >> w->shift; bucket < last;) {
        const size_t middle = (bucket + last) / 2;
        if (through[middle] > wanted->position)
            last = middle;
        else
            bucket = middle + 1;
    }
    const int64_t before = bucket ? through[bucket - 1] : 0;
    const uint64_t *extremes = &total->maxima[2 * (w->first_bucket + bucket)];
    *wanted = (search){sf_extremes_least(extremes), sf_extremes_greatest(extremes),
                       through[bucket] - before, wanted->position - before};
    if (wanted->position == 0) wanted->high = wanted->low;
    if (wanted->position == wanted->count - 1) wanted->low = wanted->high;
}

sf_status sf_selector_narrow(sf_selector *self, sf_positions_of *positions_of, const void *context,
                             sf_error *error)
{
    int64_t *counts = self->buckets.total.counts,
            *positions = sf_alloc(self->positions, sizeof *positions);
    for (size_t c = 0; c < self->columns && !error->status; c++) {
        const column_plan *plan = &self->plans[c];
        for (const window *w = plan->windows; w < plan->windows + plan->count; w++) {
            const int64_t seen = counts[w->first_bucket + accumulate(counts, w) - 1];
            if (self->passes == 0)
                self->counts[c] = seen;
            else if (seen != w->count)
                sf_fail(error, SF_INVALID,
                        "the input changed while the job ran; start over with --fresh");
        }
        if (self->passes == 0 && self->counts[c] > 0)
            positions_of(context, self->counts[c], positions);
        for (size_t i = 0; i < self->positions && !error->status; i++) {
            search *wanted = &self->searches[c * self->positions + i];
            if (self->passes == 0) wanted->position = positions[i];
            if (self->counts[c] == 0) wanted->low = wanted->high = sf_key_of(NAN);
            if (wanted->low != wanted->high)
                narrow_search(wanted, find_window(plan, wanted->low), &self->buckets.total);
        }
    }
    free(positions);
    self->passes++;
    if (!error->status) plan_pass(self);
    return error->status;
}

bool sf_selector_is_done(const sf_selector *self)
{
    return self->window_count == 0;
}

int64_t sf_selector_count(const sf_selector *self, size_t column)
{
    return self->counts[column];
}

double sf_selector_value(const sf_selector *self, size_t column, size_t position)
{
    return sf_value_of(self->searches[column * self->positions + position].low);
}

static size_t search_words(const sf_selector *self)
{
    return self->columns * self->positions * (sizeof(search) / sizeof(int64_t));
}

void sf_selector_save(const sf_selector *self, sf_record *state)
{
    sf_record_put_integer(state, "passes", self->passes);
    sf_record_put_integers(state, "counts", self->counts, self->columns);
    sf_record_put_integers(state, "searches", self->searches, search_words(self));
    sf_summary_save(&self->buckets, state, "buckets");
}

sf_status sf_selector_restore(sf_selector *self, const sf_record *state, sf_error *error)
{
    self->passes = sf_record_integer(state, "passes", error);
    sf_record_read(state, "counts", SF_INTEGERS, self->counts, self->columns, error);
    if (sf_record_read(state, "searches", SF_INTEGERS, self->searches, search_words(self), error))
        return error->status;
    plan_pass(self);
    return sf_summary_restore(&self->buckets, state, "buckets", error);
}
