#include "stage/selection/guided.h"

#include <assert.h>
#include <endian.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "stage/selection/sharing.h"

/* −∞ has a bucket before those of the kernel, whose last two are for +∞ and NaN. */
enum { BUCKETS = 1 + SF_GUIDED_BINS + 3 + SF_MOST_SPLITTERS };

/* The first is over all columns, so that these counts take no more memory than other buckets. */
enum { MOST_DIGITS_IN_ALL = 4096, MOST_DIGITS = 3, RUN = 2048 };

/* A checkpoint has the first edge, the width and the splitters of each column. */
enum { SAVED_WORDS = 2 + SF_MOST_SPLITTERS };

/* Only the finite buckets that have rows, between those of the infinities. */
typedef struct {
    size_t count;
    int64_t *through;        /* [count][digits] */
    uint64_t (*extremes)[2]; /* [count] */
} closed_column;

/* A thread's present weights, as what each row adds to its bucket. */
typedef struct {
    int64_t words[RUN * (1 + MOST_DIGITS)];
    bool has_zeros;
} cut_weights;

struct sf_guided {
    sf_classes *classes; /* [columns] */
    size_t columns;
    sf_digits digits;

    /* A bucket counts its rows, and with weights goes on with their digits. The maxima are the
     * extremes of each column's finite values. */
    size_t words;
    sf_shared_summary shared;
    cut_weights *weights;  /* [threads], or null */
    closed_column *closed; /* [columns] */
};

bool sf_guided_takes_bins(const sf_classes *classes)
{
    const double first = classes->first, width = classes->width;
    int exponent;
    return width >= DBL_MIN && frexp(width, &exponent) == 0.5 && first == floor(first) &&
           fabs(first) <= 0x1p50 && isfinite((fabs(first) + SF_GUIDED_BINS + 2) * width);
}

bool sf_guided_suits(size_t columns, sf_digits digits)
{
    return digits.count <= MOST_DIGITS && columns * (size_t)digits.count <= MOST_DIGITS_IN_ALL;
}

sf_guided *sf_guided_create(const sf_classes *classes, size_t columns, bool weighted,
                            sf_digits digits, size_t threads)
{
    assert(sf_guided_suits(columns, digits));
    const size_t words = weighted ? 1 + (size_t)digits.count : 1;
    const sf_summary_shape shape = {.counts = columns * BUCKETS * words, .maxima = 2 * columns};
    const sf_guided self = {.classes = sf_copy(classes, columns, sizeof *classes),
                            .columns = columns,
                            .digits = digits,
                            .words = words,
                            .shared = sf_shared_summary_create(shape, columns, threads),
                            .weights = weighted ? sf_alloc(threads, sizeof(cut_weights)) : NULL,
                            .closed = sf_alloc(columns, sizeof(closed_column))};
    return sf_copy(&self, 1, sizeof self);
}

void sf_guided_destroy(sf_guided *self)
{
    if (!self) return;
    for (size_t c = 0; c < self->columns; c++) {
        free(self->closed[c].through);
        free(self->closed[c].extremes);
    }
    sf_shared_summary_free(&self->shared);
    free(self->weights);
    free(self->closed);
    free(self->classes);
    free(self);
}

/* Gives −∞ its own bucket, and returns the extremes of the finite values. */
static sf_min_max part_infinities(const double *values, size_t count, int32_t *buckets)
{
    sf_min_max finite = {INFINITY, -INFINITY};
    for (size_t r = 0; r < count; r++) {
        if (values[r] == -INFINITY) buckets[r] = -1;
        if (!isfinite(values[r])) continue;
        finite.min = values[r] < finite.min ? values[r] : finite.min;
        finite.max = values[r] > finite.max ? values[r] : finite.max;
    }
    return finite;
}

void sf_guided_weigh(sf_guided *self, size_t thread, const double *weights, size_t padded)
{
    assert(padded <= RUN);
    cut_weights *own = &self->weights[thread];
    memset(own->words, 0, padded * self->words * sizeof *own->words);
    own->has_zeros = false;
    for (size_t r = 0; r < padded; r++) {
        own->has_zeros |= !(weights[r] > 0);
        if (!(weights[r] > 0)) continue;
        own->words[r * self->words] = 1;
        sf_digits_add(self->digits, &own->words[r * self->words + 1], weights[r]);
    }
}

static inline void add_words(const int32_t *buckets, size_t count, const int64_t *restrict words,
                             ptrdiff_t width, int64_t *restrict counts)
{
    for (size_t r = 0; r < count; r++, words += width)
        for (ptrdiff_t k = 0; k < width; k++) counts[buckets[r] * width + k] += words[k];
}

static void count_buckets(const sf_guided *self, size_t thread, const int32_t *buckets,
                          size_t count, int64_t *counts)
{
    if (!self->weights) {
#pragma GCC unroll 8
        for (size_t r = 0; r < count; r++) counts[buckets[r]]++;
        return;
    }
    const int64_t *words = self->weights[thread].words;
    switch (self->words) { /* with a constant width, the words are added together */
    case 2: add_words(buckets, count, words, 2, counts); break;
    case 3: add_words(buckets, count, words, 3, counts); break;
    default: add_words(buckets, count, words, 1 + MOST_DIGITS, counts); break;
    }
}

/* Returns how many are marked. A word mostly has few, so four are taken without a branch. */
static size_t gather_marked(const double *values, const uint8_t *mask, size_t padded,
                            double *restrict marked)
{
    size_t count = 0;
    for (size_t first = 0; first < padded; first += 64) {
        uint64_t bits;
        memcpy(&bits, mask + first / SF_LANES, sizeof bits);
        bits = le64toh(bits);
        const uint64_t last = UINT64_C(1) << (sf_min(padded - first, 64) - 1);
        do {
            for (int step = 0; step < 4; step++, bits &= bits - 1) {
                marked[count] = values[first + (size_t)__builtin_ctzll(bits | last)];
                count += bits != 0;
            }
        } while (bits);
    }
    return count;
}

static void keep_marked(size_t thread, size_t column, const double *values, const double *weights,
                        const uint8_t *mask, size_t padded, sf_candidates *kept)
{
    double own_values[RUN + 1], own_weights[RUN + 1];
    const size_t count = gather_marked(values, mask, padded, own_values);
    if (weights) gather_marked(weights, mask, padded, own_weights);
    sf_candidates_add(kept, thread, column, own_values, weights ? own_weights : NULL, count);
}

void sf_guided_fold(sf_guided *self, const sf_kernels *kernels, size_t thread, size_t column,
                    const double *values, const double *weights, size_t padded, sf_candidates *kept)
{
    assert(padded % SF_LANES == 0 && padded <= RUN);
    double weighed[RUN];
    if (weights && self->weights[thread].has_zeros) {
        for (size_t r = 0; r < padded; r++) {
            const double value = values[r];
            weighed[r] = weights[r] > 0 ? value : NAN;
        }
        values = weighed;
    }
    int32_t buckets[RUN];
    uint8_t mask[RUN / SF_LANES] = {0};
    const sf_classes *classes = &self->classes[column];
    sf_min_max finite = kernels->find_classes(values, padded, classes, buckets, mask);
    if (finite.min == -INFINITY || finite.max == INFINITY)
        finite = part_infinities(values, padded, buckets);

    const sf_tally *lane = sf_shared_summary_enter(&self->shared, thread, column);
    if (finite.min <= finite.max) {
        sf_extremes_note(&lane->maxima[2 * column], sf_key_of(finite.min));
        sf_extremes_note(&lane->maxima[2 * column], sf_key_of(finite.max));
    }
    count_buckets(self, thread, buckets, padded,
                  lane->counts + (column * BUCKETS + 1) * self->words);
    sf_shared_summary_leave(&self->shared, thread, column);
    if (kept && classes->marked) keep_marked(thread, column, values, weights, mask, padded, kept);
}

sf_summary *sf_guided_summary(sf_guided *self)
{
    return &self->shared.summary;
}

void sf_guided_save(const sf_guided *self, sf_record *state)
{
    double *words =
        sf_record_array(state, "classes", SF_DOUBLES, 2, (size_t[]){self->columns, SAVED_WORDS})
            ->doubles;
    for (const sf_classes *own = self->classes; own < self->classes + self->columns; own++) {
        *words++ = own->first;
        *words++ = own->width;
        for (size_t i = 0; i < SF_MOST_SPLITTERS; i++)
            *words++ = i < own->count ? own->splitters[i] : INFINITY;
    }
    sf_summary_save(&self->shared.summary, state, "buckets");
}

/* Returns whether they are sound. */
static bool read_classes(const double words[SAVED_WORDS], sf_classes *classes)
{
    const double *splitters = words + 2;
    const bool are_few = splitters[SF_FEW_SPLITTERS - 1] == INFINITY;
    *classes = (sf_classes){.first = words[0],
                            .width = words[1],
                            .inner = SF_GUIDED_BINS,
                            .count = are_few ? SF_FEW_SPLITTERS : SF_MOST_SPLITTERS};
    memcpy(classes->splitters, splitters, sizeof classes->splitters);
    bool rises = splitters[0] > -INFINITY && splitters[SF_MOST_SPLITTERS - 1] == INFINITY;
    for (size_t i = 1; i < SF_MOST_SPLITTERS; i++) rises &= splitters[i - 1] <= splitters[i];
    return rises && sf_guided_takes_bins(classes);
}

sf_guided *sf_guided_restore(const sf_record *state, size_t columns, bool weighted,
                             sf_digits digits, size_t threads, sf_error *error)
{
    const sf_record *saved =
        sf_record_get(state, "classes", SF_DOUBLES, columns * SAVED_WORDS, error);
    if (!saved) return NULL;
    sf_classes *classes = sf_alloc(columns, sizeof *classes);
    bool sound = sf_guided_suits(columns, digits);
    for (size_t c = 0; sound && c < columns; c++)
        sound = read_classes(saved->doubles + c * SAVED_WORDS, &classes[c]);
    sf_guided *self = sound ? sf_guided_create(classes, columns, weighted, digits, threads) : NULL;
    free(classes);
    if (sound)
        sf_summary_restore(&self->shared.summary, state, "buckets", error);
    else
        sf_record_reject("classes", error);
    if (!error->status) return self;
    sf_guided_destroy(self);
    return NULL;
}

/* A walk over a column's buckets, from −∞ to +∞. Each next finite one starts at an edge or at a
 * splitter, whichever comes first. */
typedef struct {
    const sf_classes *classes;
    size_t bin, slot;
    uint64_t low, end; /* its keys are from the first up to the second */
    const int64_t *words;
} bucket_walk;

static bucket_walk start_walk(const sf_guided *self, size_t column)
{
    const uint64_t key = sf_key_of(-INFINITY);
    return (bucket_walk){.classes = &self->classes[column],
                         .low = key,
                         .end = key + 1,
                         .words =
                             self->shared.summary.total.counts + column * BUCKETS * self->words};
}

static uint64_t next_edge(const bucket_walk *walk)
{
    const sf_classes *classes = walk->classes;
    if (walk->bin > SF_GUIDED_BINS) return UINT64_MAX;
    return sf_key_of((classes->first + (double)walk->bin) * classes->width);
}

/* Returns false after the last. */
static bool walk_on(const sf_guided *self, bucket_walk *walk)
{
    const sf_classes *classes = walk->classes;
    if (walk->slot == classes->count) return false;
    if (walk->low != sf_key_of(-INFINITY))
        *(walk->end == next_edge(walk) ? &walk->bin : &walk->slot) += 1;
    walk->low = walk->end;
    walk->end = walk->slot == classes->count
                    ? walk->low + 1
                    : sf_min(next_edge(walk), sf_key_of(classes->splitters[walk->slot]));
    walk->words += self->words;
    return true;
}

void sf_guided_close(sf_guided *self, size_t column)
{
    const size_t digits = (size_t)self->digits.count;
    const uint64_t *finite = &self->shared.summary.total.maxima[2 * column];
    uint64_t through[BUCKETS * MOST_DIGITS], extremes[BUCKETS][2], sums[MOST_DIGITS] = {0};
    size_t count = 0;
    bucket_walk walk = start_walk(self, column);
    do {
        const bool is_infinite = count == 0 || walk.slot == walk.classes->count;
        if (!is_infinite && walk.words[0] == 0) continue;
        for (size_t k = 0; k < digits; k++)
            through[count * digits + k] = sums[k] += (uint64_t)walk.words[self->words - digits + k];
        uint64_t *own = extremes[count++];
        own[0] = own[1] = 0;
        sf_extremes_note(own, is_infinite ? walk.low : sf_max(walk.low, sf_extremes_least(finite)));
        sf_extremes_note(own, is_infinite ? walk.low
                                          : sf_min(walk.end - 1, sf_extremes_greatest(finite)));
    } while (walk_on(self, &walk));
    self->closed[column] = (closed_column){count, sf_copy(through, count * digits, sizeof *through),
                                           sf_copy(extremes, count, sizeof *extremes)};
}

sf_bucket_run sf_guided_run(const sf_guided *self, size_t column)
{
    const closed_column *closed = &self->closed[column];
    return (sf_bucket_run){closed->count, (size_t)self->digits.count, closed->through,
                           (const uint64_t *)closed->extremes, true};
}

static bool is_one_value(const uint64_t extremes[2])
{
    return sf_extremes_least(extremes) == sf_extremes_greatest(extremes);
}

/* A join can undo what made another place clear, so all are tried again after one. */
void sf_guided_join(sf_guided *self, size_t column, const double *places, size_t count)
{
    const closed_column *closed = &self->closed[column];
    const sf_bucket_run run = sf_guided_run(self, column);
    for (size_t i = 0, joins = 0; i < count && joins < count;) {
        const size_t first = sf_bucket_run_find(run, (int64_t)places[i]),
                     last = sf_bucket_run_find(run, (int64_t)ceil(places[i]));
        i++;
        if (first >= last ||
            (is_one_value(closed->extremes[first]) && is_one_value(closed->extremes[last])))
            continue;
        sf_extremes_note(closed->extremes[last], sf_extremes_least(closed->extremes[first]));
        const int64_t before = *sf_bucket_run_weight(run, first);
        for (size_t bucket = first; bucket < last; bucket++) closed->through[bucket] = before;
        joins++;
        i = 0;
    }
}

bool sf_guided_kept(const sf_guided *self, size_t column, sf_key_range range)
{
    const sf_classes *classes = &self->classes[column];
    size_t slot = 0;
    while (slot < classes->count && sf_key_of(classes->splitters[slot]) <= range.low) slot++;
    return classes->marked >> slot & 1 && range.high < sf_key_of(classes->splitters[slot]);
}

void sf_guided_count_bins(const sf_guided *self, size_t column, sf_even_counts *even)
{
    bucket_walk walk = start_walk(self, column);
    *even = (sf_even_counts){.first = walk.classes->first, .width = walk.classes->width};
    do even->counts[walk.bin] += walk.words[0];
    while (walk_on(self, &walk));
}
