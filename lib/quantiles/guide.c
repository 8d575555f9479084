/* As in Floyd and Rivest's selection, two order statistics of the sample enclose each wanted place.
 * Neighbouring rows are often alike, so their distance follows from how much the runs differ. */
#include "quantiles/guide.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "quantiles/grouped/order.h"
#include "quantiles/histogram.h"
#include "quantiles/sample.h"

/* A search takes two splitters, and the histogram's often share those of others. */
enum { MOST_SEARCHES = SF_MOST_SPLITTERS / 2 + SF_HISTOGRAM_SEARCHES };

/* An eighth of the sample gives rough quantiles, but at most so many values. */
enum { ROUGH_VALUES = 2048 };

/* The room that candidates need, as a multiple of what the sample predicts. */
static const double headroom = 1.1;

/* One column of the sample, without its missing values. */
typedef struct {
    uint64_t *keys; /* in the order of the rows, until the last step */
    size_t *ends;   /* [runs] of each run's keys */
    size_t count, runs;
    sf_census census;
} sampled_column;

/* The values from `low` to `high`. An end that has many ties gets a slot of its own, which is
 * counted but not kept. */
typedef struct {
    double low, high;
    bool is_low_tied, is_high_tied;
    double likely[2]; /* the wanted value is between these more often than not */
} window;

static void gather(const sf_sampled_runs *sample, size_t index, sampled_column *column)
{
    const uint64_t lowest = sf_key_of(-INFINITY), highest = sf_key_of(INFINITY);
    uint64_t finite[2] = {0};
    size_t count = 0, minus = 0, plus = 0;
    for (size_t run = 0; run < sample->runs; run++) {
        const double *values = sample->values[index * sample->runs + run];
        for (size_t r = 0; r < sample->run_rows; r++) {
            const uint64_t key = column->keys[count] = sf_key_of(values[r]);
            count += isnan(values[r]) ? 0 : 1;
            if (key > lowest && key < highest) {
                sf_extremes_note(finite, key);
            } else {
                minus += key == lowest;
                plus += key == highest;
            }
        }
        column->ends[run] = count;
    }
    column->count = count;
    column->census = (sf_census){(double)count, (double)minus, (double)plus,
                                 finite[0] ? sf_value_of(sf_extremes_least(finite)) : NAN,
                                 finite[0] ? sf_value_of(sf_extremes_greatest(finite)) : NAN};
}

static void find_rough_quantiles(const sampled_column *column, const double *shares,
                                 size_t share_count, uint64_t *quantiles)
{
    uint64_t keys[ROUGH_VALUES];
    size_t places[MOST_SEARCHES];
    const size_t count = sf_min(column->count / 8 + 1, ROUGH_VALUES);
    for (size_t i = 0; i < count; i++) keys[i] = column->keys[i * column->count / count];
    for (size_t i = 0; i < share_count; i++) places[i] = (size_t)(shares[i] * (double)(count - 1));
    sf_select_keys(keys, count, places, share_count);
    for (size_t i = 0; i < share_count; i++)
        quantiles[i] = keys[(size_t)(shares[i] * (double)(count - 1))];
}

/* How many places the sample may be off near `quantile` because its rows come in runs. Successive
 * differences estimate the variance of a stratified sample, and their sizes add up to a bound that
 * is tighter for sorted rows. */
static double error_of_runs(const sampled_column *column, uint64_t quantile, double deviations,
                            double *below)
{
    double all = 0;
    for (size_t run = 0, i = 0; run < column->runs; run++) {
        size_t count = 0;
#pragma GCC unroll 4
        for (const size_t end = column->ends[run]; i < end; i++)
            count += column->keys[i] < quantile;
        all += below[run] = (double)count;
    }
    double squares = 0, sizes = 0, last = 0;
    for (size_t run = 0; run < column->runs; run++) {
        const size_t count = column->ends[run] - (run ? column->ends[run - 1] : 0);
        const double excess = below[run] - all * (double)count / (double)column->count;
        const double step = run ? excess - last : 0;
        squares += step * step;
        sizes += fabs(step);
        last = excess;
    }
    return fmin(deviations * sqrt(squares / 2), sizes);
}

/* The same if the rows were independent. */
static double error_of_draws(const sampled_column *column, double share, double deviations)
{
    return deviations * (sqrt((double)column->count * share * (1 - share)) + deviations / 3);
}

/* Sets how many places of the sample each window reaches to either side. The runs cannot show a
 * trend within the first or the last of them, so a tail is judged from further in. */
static void find_reaches(const sampled_column *column, const double *shares, size_t count,
                         double deviations, double *reaches)
{
    const double margin = 2 / (double)column->runs;
    double inner[MOST_SEARCHES] = {0};
    for (size_t i = 0; i < count; i++) inner[i] = fmin(fmax(shares[i], margin), 1 - margin);
    uint64_t quantiles[MOST_SEARCHES];
    find_rough_quantiles(column, inner, count, quantiles);
    double *below = sf_alloc(column->runs, sizeof *below);
    for (size_t i = 0; i < count; i++) {
        const double of_runs = error_of_runs(column, quantiles[i], deviations, below) + 2;
        const double ratio = of_runs / error_of_draws(column, inner[i], deviations);
        reaches[i] =
            ratio > 2 ? of_runs : fmax(ratio, 1) * error_of_draws(column, shares[i], deviations);
    }
    free(below);
}

static size_t place_near(const sampled_column *column, double place)
{
    return (size_t)fmin(fmax(place + 0.5, 0), (double)column->count - 1);
}

/* An end has many ties if they go on for as far again. */
static void find_windows(sampled_column *column, const double *shares, const double *reaches,
                         size_t count, window *windows)
{
    static const double steps[] = {-2, -1, 1, 2, -0.25, 0.25};
    size_t places[MOST_SEARCHES][SF_COUNT(steps)], wanted[MOST_SEARCHES * SF_COUNT(steps)];
    const double last = (double)column->count - 1;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < SF_COUNT(steps); k++)
            places[i][k] = place_near(column, shares[i] * last + steps[k] * reaches[i]);
    memcpy(wanted, places, count * sizeof *places);
    sf_select_keys(column->keys, column->count, wanted, count * SF_COUNT(steps));
    for (size_t i = 0; i < count; i++) {
        double at[SF_COUNT(steps)];
        for (size_t k = 0; k < SF_COUNT(steps); k++)
            at[k] = sf_value_of(column->keys[places[i][k]]);
        const bool has_low = shares[i] * last >= reaches[i],
                   has_high = shares[i] * last + reaches[i] <= last;
        windows[i] = (window){has_low ? at[1] : -INFINITY,
                              has_high ? at[2] : INFINITY,
                              has_low && (at[0] == at[1] || at[1] == at[2]),
                              has_high && (at[3] == at[2] || at[1] == at[2]),
                              {at[4], at[5]}};
    }
}

/* Whether the values from `start` on are kept, up to the next place where that changes. */
static bool is_kept(const window *windows, size_t count, double start)
{
    bool is_inside = false;
    for (const window *w = windows; w < windows + count; w++) {
        if ((w->is_low_tied && start == w->low) || (w->is_high_tied && start == w->high))
            return false;
        is_inside |= start >= w->low && start <= w->high;
    }
    return is_inside;
}

static int compare_values(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void end_splitters(sf_classes *classes, size_t count)
{
    classes->count = count < SF_FEW_SPLITTERS ? SF_FEW_SPLITTERS : SF_MOST_SPLITTERS;
    while (count < SF_MOST_SPLITTERS) classes->splitters[count++] = INFINITY;
}

/* For a pass that keeps the windows' values. Returns false if the splitters would be too many. */
static bool enclose_windows(const window *windows, size_t count, sf_classes *classes)
{
    double starts[4 * MOST_SEARCHES];
    size_t start_count = 0, slot = 0, i = 0;
    for (const window *w = windows; w < windows + count; w++) {
        starts[start_count++] = w->low;
        starts[start_count++] = nextafter(w->high, INFINITY);
        if (w->is_low_tied) starts[start_count++] = nextafter(w->low, INFINITY);
        if (w->is_high_tied) starts[start_count++] = w->high;
    }
    qsort(starts, start_count, sizeof *starts, compare_values);
    classes->marked = is_kept(windows, count, -INFINITY);
    for (; i < start_count; i++) {
        if (isinf(starts[i]) || (i > 0 && starts[i] == starts[i - 1])) continue;
        const uint32_t keeps = is_kept(windows, count, starts[i]);
        if (keeps && classes->marked >> slot) continue;
        if (slot == SF_MOST_SPLITTERS - 1) break;
        classes->splitters[slot++] = starts[i];
        classes->marked |= keeps << slot;
    }
    end_splitters(classes, slot);
    return i == start_count;
}

/* Unless it is there already, or there is no room. */
static void add_splitter(sf_classes *classes, double value)
{
    double *splitters = classes->splitters;
    size_t place = 0;
    while (splitters[place] < value) place++;
    if (isinf(value) || splitters[place] == value || isfinite(splitters[SF_MOST_SPLITTERS - 2]))
        return;
    memmove(splitters + place + 1, splitters + place,
            (SF_MOST_SPLITTERS - 1 - place) * sizeof *splitters);
    splitters[place] = value;
    if (isfinite(splitters[SF_FEW_SPLITTERS - 1])) classes->count = SF_MOST_SPLITTERS;
}

/* For a pass that only counts, so that the next has fewer values to keep. Nearly all the keys of a
 * window around 0 are of tiny values, which therefore get buckets of their own. */
static void divide_windows(const window *windows, size_t count, sf_classes *classes)
{
    classes->marked = 0;
    for (const window *w = windows; w < windows + count; w++) {
        if (w->low >= 0 || w->high <= 0) continue;
        add_splitter(classes, w->low / 1024);
        add_splitter(classes, w->high / 1024);
    }
    for (const window *w = windows + count; w-- > windows;)
        for (size_t side = 0; side < 2; side++) add_splitter(classes, w->likely[side]);
}

/* Sets the classes of both kinds of pass, which start as {0}. Returns whether the first would keep
 * the values of all searches. */
static bool guide_column(sf_selector_plan plan, sampled_column *column, sf_classes *keeping,
                         sf_classes *counting)
{
    /* About one job in twenty then has a window that misses. */
    const size_t count = sf_min(plan.searches, MOST_SEARCHES);
    const double deviations = sqrt(2 * log(8 * (double)(plan.columns * count) + 400));
    double shares[MOST_SEARCHES], reaches[MOST_SEARCHES];
    window windows[MOST_SEARCHES];
    for (size_t i = 0; i < MOST_SEARCHES; i++)
        windows[i] = (window){-INFINITY, INFINITY, false, false, {INFINITY, INFINITY}};
    for (size_t i = 0; column->count > 1 && i < count; i++) {
        const size_t search = i < SF_HISTOGRAM_SEARCHES ? i : i * (plan.searches - 1) / (count - 1);
        shares[i] = plan.place_of(plan.context, &column->census, search) /
                    (plan.weighted ? 1 : column->census.total - 1);
    }
    if (column->count > 1) {
        find_reaches(column, shares, count, deviations, reaches);
        find_windows(column, shares, reaches, count, windows);
    }
    sf_histogram_guide(&column->census, windows[0].high, windows[1].low, keeping);
    const bool is_whole = enclose_windows(windows, count, keeping) && count == plan.searches;
    memcpy(counting, keeping, sizeof *counting);
    divide_windows(windows, count, counting);
    return is_whole;
}

static int64_t count_kept(const sf_kernels *kernels, const sf_sampled_runs *sample, size_t index,
                          const sf_classes *classes)
{
    int32_t *buckets = sf_alloc(sample->run_rows, sizeof *buckets);
    uint64_t *mask = sf_alloc(sample->run_rows / 64 + 1, sizeof *mask);
    int64_t count = 0;
    for (size_t run = 0; run < sample->runs; run++) {
        kernels->find_classes(sample->values[index * sample->runs + run], sample->run_rows, classes,
                              buckets, (uint8_t *)mask);
        for (size_t i = 0; i <= sample->run_rows / 64; i++) count += __builtin_popcountll(mask[i]);
    }
    free(buckets);
    free(mask);
    return count;
}

/* Collective. Fills this rank's of `classes`, [2][columns], and returns whether the first kind can
 * keep all its candidates. */
static bool guide_columns(const sf_team *team, sf_selector_plan plan, const sf_sampled_runs *sample,
                          sf_classes *classes)
{
    int64_t kept = 0, failures = 0;
#pragma omp parallel num_threads(plan.threads) reduction(+ : kept, failures)
    {
        sampled_column column = {.ends = sf_alloc(sample->runs, sizeof(size_t)),
                                 .runs = sample->runs};
#pragma omp for schedule(dynamic)
        for (size_t i = 0; i < sample->count; i++) {
            if (!column.keys)
                column.keys = sf_alloc_dense(sample->runs * sample->run_rows, sizeof(uint64_t));
            gather(sample, i, &column);
            sf_classes *own = &classes[sample->first + i];
            if (guide_column(plan, &column, own, own + plan.columns))
                kept += count_kept(plan.kernels, sample, i, own);
            else
                failures++;
        }
        free(column.keys);
        free(column.ends);
    }
    int64_t sums[] = {kept, failures, (int64_t)sf_candidates_room(plan.threads, plan.spare_bytes)};
    sf_team_sum(team, sums, SF_COUNT(sums));
    const double bytes = (double)sums[0] * sample->scale * (plan.weighted ? 2 : 1) * sizeof(double);
    return sums[1] == 0 && headroom * bytes <= (double)sums[2];
}

void sf_guide_selector(const sf_context *context, const size_t *columns, sf_selector_plan plan,
                       sf_selector *selector)
{
    if (!sf_selector_takes_guide(selector)) return;
    if (plan.searches > MOST_SEARCHES && sf_selector_counts_finely(selector)) return;
    /* The sample is gone before the candidates come, and so takes their room. */
    const double room = (double)sf_candidates_room(1, plan.spare_bytes) / 2;
    sf_sampled_runs sample;
    if (!sf_sample_runs(context, columns, plan.columns, plan.weighted, room, &sample)) return;
    sf_classes *classes = sf_alloc(2 * plan.columns, sizeof *classes);
    const bool keeps = guide_columns(context->team, plan, &sample, classes);
    sf_sampled_runs_clear(&sample);
    /* Each column's are zeros on all ranks but one. */
    sf_classes *chosen = keeps ? classes : classes + plan.columns;
    sf_team_sum(context->team, (int64_t *)chosen, plan.columns * sizeof *chosen / sizeof(int64_t));
    sf_selector_guide(selector, chosen);
    free(classes);
}
