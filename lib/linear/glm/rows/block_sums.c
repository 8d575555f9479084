#include "linear/glm/rows/block_sums.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

static sf_summary_shape shape_of(size_t count, size_t maxima)
{
    return (sf_summary_shape){
        .counts = count, .maxima = maxima, .sums = count, .sum_bins = SF_PLAIN_SUM_BINS};
}

sf_block_sums sf_block_sums_create(size_t count, size_t maxima, size_t threads)
{
    const sf_block_sums sums = {sf_summary_create(shape_of(count, maxima), threads),
                                sf_alloc(threads, sizeof(double *))};
    for (size_t thread = 0; thread < threads; thread++)
        sums.open[thread] = sf_alloc_aligned(count, sizeof(double));
    return sums;
}

void sf_block_sums_free(sf_block_sums *sums)
{
    for (size_t thread = 0; thread < sums->summary.lane_count; thread++) free(sums->open[thread]);
    free(sums->open);
    sf_summary_free(&sums->summary);
    *sums = (sf_block_sums){0};
}

double sf_block_sums_bytes(size_t count, size_t threads)
{
    return sf_summary_bytes(shape_of(count, 0), threads) +
           (double)(threads * count * sizeof(double));
}

void sf_block_sums_close(sf_block_sums *sums, size_t thread)
{
    sf_tally *lane = &sums->summary.lanes[thread];
    double *open = sums->open[thread];
    for (size_t i = 0; i < sums->summary.shape.sums; i++) {
        if (isfinite(open[i]))
            sf_sums_add(&lane->sums, i, open[i]);
        else
            lane->counts[i]++;
        open[i] = 0;
    }
}

double sf_block_sum(const sf_block_sums *sums, size_t index)
{
    const sf_tally *total = &sums->summary.total;
    return total->counts[index] ? INFINITY : sf_wide_value(sf_sums_get(&total->sums, index));
}
