#include "trees/bins/cuts.h"

#include <stdlib.h>

#include "core/bits.h"
#include "core/memory.h"
#include "core/sort.h"

/* Distinct keys in order, and how often each occurs. */
typedef struct {
    uint64_t *keys, *counts;
    size_t count, total;
    bool is_partial; /* rows may have values that it lacks */
} frequencies;

static void append_keys(frequencies *values, const uint64_t *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (keys[i]) values->keys[values->total++] = keys[i];
}

static void count_keys(frequencies *values)
{
    sf_sort_by_key(values->keys, values->counts, values->total, 1);
    for (size_t i = 0; i < values->total; i++) {
        if (i == 0 || values->keys[i] != values->keys[values->count - 1]) {
            values->keys[values->count] = values->keys[i];
            values->counts[values->count++] = 0;
        }
        values->counts[values->count - 1]++;
    }
}

/* The values of a long tail deserve more bins than their rows alone would earn. A list of all
 * values has given each one more row; where they are too many to list, as many rows as it could
 * have given are spread evenly over them. Results depend on that number. */
static void favour_rare_values(frequencies *values)
{
    const size_t added = 256;
    if (values->count <= added || values->count == values->total) return;
    for (size_t k = 0; k < added; k++) values->counts[(2 * k + 1) * values->count / (2 * added)]++;
    values->total += added;
}

/* Between value i and the next. */
static double cut_after(const frequencies *values, size_t i)
{
    const double low = sf_value_of(values->keys[i]), high = sf_value_of(values->keys[i + 1]);
    const double middle = values->is_partial ? high : low / 2 + high / 2;
    return middle > low && middle <= high ? middle : high;
}

/* The rows and bins that are left for values that do not fill a bin by themselves. */
typedef struct {
    uint64_t rows, bins;
} share;

/* Setting a dominant value aside lowers the others' share, which may make more of them dominant. */
static share mark_dominant(const frequencies *values, size_t bin_count, bool *dominant)
{
    share rest = {values->total, bin_count};
    for (bool again = true; again;) {
        again = false;
        for (size_t i = 0; i < values->count && rest.bins > 1; i++) {
            if (dominant[i] || values->counts[i] * rest.bins < rest.rows) continue;
            dominant[i] = again = true;
            rest = (share){rest.rows - values->counts[i], rest.bins - 1};
        }
    }
    return rest;
}

static size_t cut_evenly(const frequencies *values, size_t bin_count, double *cuts)
{
    bool *dominant = sf_alloc(values->count, sizeof *dominant);
    share rest = mark_dominant(values, bin_count, dominant);
    uint64_t rows = 0; /* in the open bin */
    size_t made = 0;
    for (size_t i = 0; i + 1 < values->count && made + 1 < bin_count; i++) {
        if (!dominant[i]) {
            rows += values->counts[i];
            const bool full =
                dominant[i + 1] || (2 * rows + values->counts[i + 1]) * rest.bins >= 2 * rest.rows;
            const bool affordable = rest.bins > 1 || rows == rest.rows;
            if (!full || !affordable) continue;
            rest.bins--;
        }
        cuts[made++] = cut_after(values, i);
        rest.rows -= rows;
        rows = 0;
    }
    free(dominant);
    return made;
}

size_t sf_cuts_choose(const uint64_t *sample, size_t sample_count, const uint64_t *distinct,
                      size_t distinct_count, size_t bin_count, double *cuts)
{
    frequencies values = {.keys = sf_alloc(sample_count + distinct_count, sizeof(uint64_t)),
                          .counts = sf_alloc(sample_count + distinct_count, sizeof(uint64_t)),
                          .is_partial = sf_cuts_are_values(distinct, distinct_count)};
    append_keys(&values, sample, sample_count);
    append_keys(&values, distinct, distinct_count);
    count_keys(&values);
    favour_rare_values(&values);
    size_t made = 0;
    if (values.count > bin_count)
        made = cut_evenly(&values, bin_count, cuts);
    else
        for (; made + 1 < values.count; made++) cuts[made] = cut_after(&values, made);
    free(values.keys);
    free(values.counts);
    return made;
}
