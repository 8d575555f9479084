#include "stage/selection/guided.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

/* −∞ has a bucket before those of the kernel, whose last two are for +∞ and NaN. */
enum { BUCKETS = 1 + SF_GUIDED_BINS + 3 + SF_MOST_SPLITTERS };

enum { MOST_COLUMNS = 512, MOST_DIGITS = 3, RUN = 2048 };

/* A checkpoint has the first edge, the width and the splitters of each column. */
enum { SAVED_WORDS = 2 + SF_MOST_SPLITTERS };

typedef struct {
    int64_t through[BUCKETS * MOST_DIGITS];
    uint64_t extremes[BUCKETS][2];
    sf_even_counts even;
} closed_column;

struct sf_guided {
    sf_classes *classes; /* [columns] */
    size_t columns;
    sf_digits digits;

    /* A bucket counts its rows, and with weights goes on with their digits. The maxima are the
     * extremes of each column's finite values. */
    size_t words;
    sf_summary summary;
    closed_column **closed; /* [columns] */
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
    return digits.count <= MOST_DIGITS && columns * (size_t)digits.count <= MOST_COLUMNS;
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
                            .summary = sf_summary_create(shape, threads),
                            .closed = sf_alloc(columns, sizeof(closed_column *))};
    return sf_copy(&self, 1, sizeof self);
}

void sf_guided_destroy(sf_guided *self)
{
    if (!self) return;
    for (size_t c = 0; c < self->columns; c++) free(self->closed[c]);
    sf_summary_free(&self->summary);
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

static void weigh_buckets(const sf_guided *self, const int32_t *buckets, const double *weights,
                          size_t count, int64_t *counts)
{
    const sf_digits digits = self->digits;
    const ptrdiff_t words = (ptrdiff_t)self->words;
    for (size_t r = 0; r < count; r++) {
        if (!(weights[r] > 0)) continue;
        int64_t *bucket = counts + buckets[r] * words;
        bucket[0]++;
        sf_digits_add(digits, bucket + 1, weights[r]);
    }
}

static void keep_marked(const sf_kernels *kernels, size_t thread, size_t column,
                        const double *values, const double *weights, const uint8_t *mask,
                        size_t padded, sf_candidates *kept)
{
    double own_values[RUN], own_weights[RUN];
    const size_t count = kernels->compress(values, mask, padded, own_values);
    if (weights) kernels->compress(weights, mask, padded, own_weights);
    sf_candidates_add(kept, thread, column, own_values, weights ? own_weights : NULL, count);
}

static void fold_run(sf_guided *self, const sf_kernels *kernels, size_t thread, size_t column,
                     const double *values, const double *weights, size_t padded,
                     sf_candidates *kept)
{
    double weighed[RUN];
    for (size_t r = 0; weights && r < padded; r++) weighed[r] = weights[r] > 0 ? values[r] : NAN;
    if (weights) values = weighed;

    int32_t buckets[RUN];
    uint8_t mask[RUN / SF_LANES];
    const sf_classes *classes = &self->classes[column];
    sf_min_max finite = kernels->find_classes(values, padded, classes, buckets, mask);
    if (finite.min == -INFINITY || finite.max == INFINITY)
        finite = part_infinities(values, padded, buckets);
    const sf_tally *lane = &self->summary.lanes[thread];
    if (finite.min <= finite.max) {
        sf_extremes_note(&lane->maxima[2 * column], sf_key_of(finite.min));
        sf_extremes_note(&lane->maxima[2 * column], sf_key_of(finite.max));
    }

    int64_t *counts = lane->counts + (column * BUCKETS + 1) * self->words;
    if (weights)
        weigh_buckets(self, buckets, weights, padded, counts);
    else
#pragma GCC unroll 8
        for (size_t r = 0; r < padded; r++) counts[buckets[r]]++;
    if (kept && classes->marked)
        keep_marked(kernels, thread, column, values, weights, mask, padded, kept);
}

void sf_guided_fold(sf_guided *self, const sf_kernels *kernels, size_t thread, size_t column,
                    const double *values, const double *weights, size_t padded, sf_candidates *kept)
{
    assert(padded % SF_LANES == 0);
    for (size_t first = 0; first < padded; first += RUN)
        fold_run(self, kernels, thread, column, values + first, weights ? weights + first : NULL,
                 sf_min(RUN, padded - first), kept);
}

sf_summary *sf_guided_summary(sf_guided *self)
{
    return &self->summary;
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
    sf_summary_save(&self->summary, state, "buckets");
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
        sf_summary_restore(&self->summary, state, "buckets", error);
    else
        sf_record_reject("classes", error);
    if (!error->status) return self;
    sf_guided_destroy(self);
    return NULL;
}

/* From −∞ to +∞. */
static size_t bucket_count(const sf_classes *classes)
{
    return 1 + (size_t)sf_missing_class(classes);
}

/* Notes the bounds of each finite bucket that has rows, and adds those to its even bin. Each next
 * bucket starts at an edge or at a splitter, whichever comes first. */
static void bound_buckets(const sf_guided *self, size_t column, closed_column *closed)
{
    const sf_classes *classes = &self->classes[column];
    const int64_t *counts = self->summary.total.counts + column * BUCKETS * self->words;
    const uint64_t *finite = &self->summary.total.maxima[2 * column];
    uint64_t low = 0;
    for (size_t bin = 0, slot = 0; slot < classes->count;) {
        const double edge =
            bin <= SF_GUIDED_BINS ? (classes->first + (double)bin) * classes->width : NAN;
        const bool ends_at_edge = edge <= classes->splitters[slot];
        const uint64_t end = sf_key_of(ends_at_edge ? edge : classes->splitters[slot]);
        const size_t bucket = 1 + bin + slot;
        if (counts[bucket * self->words] > 0) {
            sf_extremes_note(closed->extremes[bucket], sf_max(low, sf_extremes_least(finite)));
            sf_extremes_note(closed->extremes[bucket],
                             sf_min(end - 1, sf_extremes_greatest(finite)));
        }
        closed->even.counts[bin] += counts[bucket * self->words];
        low = end;
        *(ends_at_edge ? &bin : &slot) += 1;
    }
}

void sf_guided_close(sf_guided *self, size_t column)
{
    const sf_classes *classes = &self->classes[column];
    const size_t digits = (size_t)self->digits.count, last = bucket_count(classes) - 1;
    const int64_t *counts = self->summary.total.counts + column * BUCKETS * self->words;
    closed_column *closed = self->closed[column] = sf_alloc(1, sizeof *closed);
    closed->even.first = classes->first;
    closed->even.width = classes->width;
    closed->even.counts[0] = counts[0];
    closed->even.counts[SF_GUIDED_BINS + 1] = counts[last * self->words];
    sf_extremes_note(closed->extremes[0], sf_key_of(-INFINITY));
    sf_extremes_note(closed->extremes[last], sf_key_of(INFINITY));
    bound_buckets(self, column, closed);

    const int64_t *weights = counts + self->words - digits;
    for (size_t bucket = 0; bucket <= last; bucket++)
        for (size_t k = 0; k < digits; k++)
            closed->through[bucket * digits + k] =
                (int64_t)((uint64_t)weights[bucket * self->words + k] +
                          (bucket ? (uint64_t)closed->through[(bucket - 1) * digits + k] : 0));
}

sf_bucket_run sf_guided_run(const sf_guided *self, size_t column)
{
    const closed_column *closed = self->closed[column];
    return (sf_bucket_run){bucket_count(&self->classes[column]), (size_t)self->digits.count,
                           closed->through, (const uint64_t *)closed->extremes, true};
}

static bool is_one_value(const uint64_t extremes[2])
{
    return sf_extremes_least(extremes) == sf_extremes_greatest(extremes);
}

/* A join can undo what made another place clear, so all are tried again after one. */
void sf_guided_join(sf_guided *self, size_t column, const double *places, size_t count)
{
    closed_column *closed = self->closed[column];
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

const sf_even_counts *sf_guided_even_counts(const sf_guided *self, size_t column)
{
    return &self->closed[column]->even;
}
