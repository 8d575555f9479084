#include "stage/selection/fine_counts.h"

#include <assert.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "core/memory.h"

enum { MOST_COLUMNS = 128, STRIDE = SF_FINE_BINS + 16 };

/* Threads share their counts where there would be more sets than this, of 64 kB each. */
enum { MOST_COUNTERS = 512 };

/* Of one column, for some threads. */
typedef struct {
    omp_lock_t lock;
    uint64_t folded;
    uint32_t counts[STRIDE];
} column_counts;

struct sf_fine_counts {
    size_t columns, lanes;
    column_counts *counters; /* [columns][lanes] */
    int64_t *totals;         /* [columns][SF_FINE_BINS], once merged */
};

static size_t lane_count(size_t columns, size_t threads)
{
    return sf_min(threads, MOST_COUNTERS / sf_max(columns, 1));
}

sf_fine_counts *sf_fine_counts_create(size_t columns, size_t threads)
{
    if (columns > MOST_COLUMNS) return NULL;
    const size_t lanes = lane_count(columns, threads);
    const sf_fine_counts self = {columns, lanes, sf_alloc(columns * lanes, sizeof(column_counts)),
                                 NULL};
    for (size_t i = 0; i < columns * lanes; i++) omp_init_lock(&self.counters[i].lock);
    return sf_copy(&self, 1, sizeof self);
}

void sf_fine_counts_destroy(sf_fine_counts *self)
{
    if (!self) return;
    for (size_t i = 0; i < self->columns * self->lanes; i++)
        omp_destroy_lock(&self->counters[i].lock);
    free(self->counters);
    free(self->totals);
    free(self);
}

double sf_fine_counts_bytes(size_t columns, size_t threads)
{
    if (columns > MOST_COLUMNS) return 0;
    return (double)(columns * (lane_count(columns, threads) * sizeof(column_counts) +
                               SF_FINE_BINS * sizeof(int64_t)));
}

void sf_fine_counts_fold(sf_fine_counts *self, const sf_kernels *kernels, size_t thread,
                         size_t column, const double *values, size_t count)
{
    column_counts *own = &self->counters[column * self->lanes + thread % self->lanes];
    omp_set_lock(&own->lock);
    kernels->count_fine_bins(values, count, own->counts);
    own->folded += count;
    omp_unset_lock(&own->lock);
}

bool sf_fine_counts_merge(sf_fine_counts *self, const sf_team *team)
{
    assert(!self->totals);
    const size_t count = self->columns * SF_FINE_BINS;
    int64_t overflows = 0;
    self->totals = sf_alloc(count + 1, sizeof *self->totals);
#pragma omp parallel for num_threads(team->threads) reduction(+ : overflows)
    for (size_t c = 0; c < self->columns; c++) {
        for (size_t lane = 0; lane < self->lanes; lane++) {
            const column_counts *own = &self->counters[c * self->lanes + lane];
            overflows += own->folded > UINT32_MAX;
            for (size_t i = 0; i < SF_FINE_BINS; i++)
                if (own->counts[i]) self->totals[c * SF_FINE_BINS + i] += own->counts[i];
        }
    }
    self->totals[count] = overflows;
    sf_team_sum(team, self->totals, count + 1);
    return self->totals[count] == 0;
}

static size_t fine_bin_of_key(uint64_t key)
{
    return sf_fine_bin_of(sf_value_of(key));
}

/* The part of `range` that holds the values at `first` and `last` among its own, and how many come
 * before it; or a size of 0 if the fine bins do not tell. */
static sf_key_range find_part(const int64_t *counts, sf_key_range range, int64_t first,
                              int64_t last, int64_t *before)
{
    const uint64_t rest = (UINT64_C(1) << SF_FINE_SHIFT) - 1;
    sf_key_range part = {0};
    int64_t passed = 0;
    for (uint64_t low = range.low; low <= range.high; low = (low | rest) + 1) {
        const size_t fine_bin = fine_bin_of_key(low);
        if (fine_bin == SF_FINE_BINS) return (sf_key_range){0};
        if (passed <= first && last < passed + counts[fine_bin]) {
            part = (sf_key_range){low, sf_min(low | rest, range.high), counts[fine_bin]};
            *before = passed;
        }
        passed += counts[fine_bin];
    }
    return passed == range.size ? part : (sf_key_range){0};
}

void sf_fine_counts_narrow(const sf_fine_counts *self, size_t column, const double *places,
                           size_t count, sf_key_range *ranges, int64_t *below)
{
    sf_key_range *parts = sf_alloc(count, sizeof *parts);
    int64_t *before = sf_alloc(count, sizeof *before);
    bool *stays = sf_alloc(SF_FINE_BINS + 1, sizeof *stays); /* by a range's first fine bin */
    for (size_t i = 0; i < count; i++) {
        if (ranges[i].size == 0) continue;
        parts[i] = find_part(self->totals + column * SF_FINE_BINS, ranges[i],
                             (int64_t)places[i] - below[i], (int64_t)ceil(places[i]) - below[i],
                             &before[i]);
        stays[fine_bin_of_key(ranges[i].low)] |= parts[i].size == 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (parts[i].size == 0 || stays[fine_bin_of_key(ranges[i].low)]) continue;
        ranges[i] = parts[i];
        below[i] += before[i];
    }
    free(stays);
    free(before);
    free(parts);
}
