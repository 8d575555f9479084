#include "quantiles/histogram.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

enum { EVEN_BINS = 128, BINS = EVEN_BINS + 2 };

/* A draft may be twice as fine as the histogram, and starts a little before it. */
enum { DRAFT_BINS = 3 * EVEN_BINS, MOST_DRAFT_COLUMNS = 128 };

/* The share of the finite values, at either end, that has no say in the edges. */
static const double trimmed = 0.01;

/* Even bin i starts at (first + i)·width. */
typedef struct {
    double first, width;
} even_edges;

struct sf_histogram {
    size_t columns, even_bins;
    even_edges *edges; /* [columns] */
    sf_summary summary;
};

/* Beside the even bins, there is one below, one above, and last one for NaN. */
static size_t slots_for(size_t even_bins)
{
    return even_bins + 3;
}

double sf_histogram_place(const sf_census *census, size_t index, bool weighted)
{
    const double finite = census->total - census->minus_infinite - census->plus_infinite;
    if (finite <= 0) return 0;
    if (weighted)
        return fmin(1, (census->minus_infinite + (index ? 1 - trimmed : trimmed) * finite) /
                           census->total);
    const double skipped = finite > 3 ? ceil(trimmed * finite) : 0;
    return census->minus_infinite + (index ? finite - 1 - skipped : skipped);
}

/* floor(value / width), also where the quotient underflows. */
static double steps_below(double value, double width)
{
    const double steps = floor(value / width);
    return steps * width > value ? steps - 1 : steps;
}

/* The finest edges that cover both and are exact. */
static even_edges edges_over(double low, double high)
{
    const double largest = fmax(fabs(low), fabs(high));
    const double finest =
        low == high ? fmax(largest, 1) / EVEN_BINS : fmax(largest * 0x1p-50, DBL_MIN);
    double width = ldexp(1, ilogb(finest));
    while (steps_below(high, width) - steps_below(low, width) >= EVEN_BINS) width *= 2;
    return (even_edges){steps_below(low, width), width};
}

/* Reaches half as far again on either side, but not past the finite values. If the two are equal,
 * it covers all of those. A wider pair never gives finer edges or a higher start. */
static even_edges edges_around(const sf_census *census, double low, double high)
{
    const double least = census->least_finite, greatest = census->greatest_finite;
    if (isnan(least)) return edges_over(0, 0);
    low = fmax(low, least), high = fmin(high, greatest);
    if (low >= high) return edges_over(least, greatest);
    const double margin = (high - low) / 2;
    return edges_over(fmax(least, low - margin), fmin(greatest, high + margin));
}

/* The edges of the widest and the narrowest pair that the searches still allow. */
static bool bound_edges(const sf_selector *selector, size_t column, even_edges *coarsest,
                        even_edges *finest)
{
    const sf_census *census = sf_selector_census(selector, column);
    if (!census) return false;
    const sf_bracket low = sf_selector_bracket(selector, column, 0),
                     high = sf_selector_bracket(selector, column, 1);
    *coarsest = *finest = edges_around(census, low.low, high.high);
    if (low.found && high.found) return true;
    *finest = edges_around(census, low.high, high.low);
    return fmax(low.high, census->least_finite) < fmin(high.low, census->greatest_finite);
}

static bool fix_edges(const sf_selector *selector, size_t column, even_edges *fixed)
{
    even_edges finest;
    return bound_edges(selector, column, fixed, &finest) && finest.first == fixed->first &&
           finest.width == fixed->width;
}

static bool draft_edges(const sf_selector *selector, size_t column, even_edges *draft)
{
    even_edges coarsest, finest;
    if (!bound_edges(selector, column, &coarsest, &finest)) return false;
    *draft = (even_edges){coarsest.first * (coarsest.width / finest.width), finest.width};
    return coarsest.width <= 2 * finest.width && fabs(draft->first) < 0x1p51;
}

static sf_histogram *create(bool (*choose)(const sf_selector *, size_t, even_edges *),
                            size_t even_bins, const sf_selector *selector, size_t columns,
                            size_t threads)
{
    even_edges *edges = sf_alloc(columns, sizeof *edges);
    for (size_t c = 0; c < columns; c++) {
        if (choose(selector, c, &edges[c])) continue;
        free(edges);
        return NULL;
    }
    const sf_summary_shape shape = {.counts = columns * slots_for(even_bins)};
    const sf_histogram self = {columns, even_bins, edges, sf_summary_create(shape, threads)};
    return sf_copy(&self, 1, sizeof self);
}

sf_histogram *sf_histogram_create(const sf_selector *selector, size_t columns, size_t threads)
{
    return create(fix_edges, EVEN_BINS, selector, columns, threads);
}

sf_histogram *sf_histogram_draft(const sf_selector *selector, size_t columns, size_t threads)
{
    if (columns > MOST_DRAFT_COLUMNS) return NULL;
    return create(draft_edges, DRAFT_BINS, selector, columns, threads);
}

/* The histogram may turn out up to four times as wide, on either side. */
void sf_histogram_guide(const sf_census *census, double low, double high, sf_classes *classes)
{
    const even_edges finest = edges_around(census, low, high);
    classes->inner = SF_GUIDED_BINS;
    classes->first = finest.first - 3 * EVEN_BINS;
    classes->width = finest.width;
    if (sf_guided_takes_bins(classes)) return;
    classes->first = 0;
    classes->width = 1;
}

/* Adds the counts of finer bins, [bins + 2], if every edge of the column's is one of theirs. */
static bool take_bins(sf_histogram *self, size_t column, even_edges fine, size_t bins,
                      const int64_t *counts)
{
    assert(self->even_bins == EVEN_BINS);
    const even_edges own = self->edges[column];
    const double ratio = own.width / fine.width, start = own.first * ratio - fine.first;
    if (!(ratio >= 1 && start >= 0 && start + EVEN_BINS * ratio <= (double)bins)) return false;
    int64_t *to = self->summary.total.counts + column * slots_for(EVEN_BINS);
    for (size_t bin = 0, from = 0; bin < BINS; bin++) {
        const size_t last = bin + 1 < BINS ? (size_t)(start + (double)bin * ratio) : bins + 1;
        for (; from <= last; from++) to[bin] += counts[from];
    }
    return true;
}

bool sf_histogram_take_draft(sf_histogram *self, const sf_histogram *draft)
{
    bool agrees = true;
    for (size_t c = 0; agrees && c < self->columns; c++)
        agrees = take_bins(self, c, draft->edges[c], DRAFT_BINS,
                           draft->summary.total.counts + c * slots_for(DRAFT_BINS));
    if (!agrees) sf_summary_reset(&self->summary);
    return agrees;
}

bool sf_histogram_take_guided(sf_histogram *self, const sf_guided *guided)
{
    bool agrees = true;
    for (size_t c = 0; agrees && c < self->columns; c++) {
        sf_even_counts even;
        sf_guided_count_bins(guided, c, &even);
        agrees =
            take_bins(self, c, (even_edges){even.first, even.width}, SF_GUIDED_BINS, even.counts);
    }
    if (!agrees) sf_summary_reset(&self->summary);
    return agrees;
}

void sf_histogram_destroy(sf_histogram *self)
{
    if (!self) return;
    sf_summary_free(&self->summary);
    free(self->edges);
    free(self);
}

double sf_histogram_bytes(size_t columns, size_t threads)
{
    const size_t results = columns * (2 * BINS + 1) * sizeof(double);
    const size_t slots =
        slots_for(EVEN_BINS) + (columns <= MOST_DRAFT_COLUMNS ? slots_for(DRAFT_BINS) : 0);
    return sf_summary_bytes((sf_summary_shape){.counts = columns * slots}, threads) +
           (double)results;
}

void sf_histogram_fold(sf_histogram *self, const sf_kernels *kernels, size_t thread, size_t column,
                       const double *values, const double *weights, size_t count)
{
    enum { RUN = 512 };
    const even_edges own = self->edges[column];
    int64_t *counts = self->summary.lanes[thread].counts + column * slots_for(self->even_bins);
    for (size_t first = 0; first < count; first += RUN) {
        const size_t length = sf_min(RUN, count - first);
        int32_t bins[RUN];
        kernels->even_bins(values + first, length, own.first, own.width, (int32_t)self->even_bins,
                           bins);
        if (weights)
            for (size_t r = 0; r < length; r++) counts[bins[r]] += weights[first + r] > 0;
        else
#pragma GCC unroll 8
            for (size_t r = 0; r < length; r++) counts[bins[r]]++;
    }
}

void sf_histogram_merge(sf_histogram *self, const sf_team *team)
{
    sf_summary_merge(&self->summary, team);
}

void sf_histogram_save(const sf_histogram *self, sf_record *state)
{
    assert(self->even_bins == EVEN_BINS);
    sf_summary_save(&self->summary, state, "histogram");
}

sf_status sf_histogram_restore(sf_histogram *self, const sf_record *state, sf_error *error)
{
    return sf_summary_restore(&self->summary, state, "histogram", error);
}

void sf_histogram_write(const sf_histogram *self, sf_record *group)
{
    double *edges =
        sf_record_array(group, "edges", SF_DOUBLES, 2, (size_t[]){self->columns, BINS + 1})
            ->doubles;
    int64_t *counts =
        sf_record_array(group, "counts", SF_INTEGERS, 2, (size_t[]){self->columns, BINS})->integers;
    for (size_t c = 0; c < self->columns; c++) {
        *edges++ = -INFINITY;
        for (int i = 0; i <= EVEN_BINS; i++)
            *edges++ = (self->edges[c].first + i) * self->edges[c].width;
        *edges++ = INFINITY;
        memcpy(counts + c * BINS, self->summary.total.counts + c * slots_for(EVEN_BINS),
               BINS * sizeof *counts);
    }
}
