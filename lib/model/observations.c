#include "model/observations.h"

#include <assert.h>
#include <omp.h>
#include <stdlib.h>

#include "core/memory.h"
#include "stage/summary.h"

size_t sf_observations_own_rows(const sf_observations *observations)
{
    size_t rows = 0;
    for (size_t b = 0; b < observations->block_count; b++) rows += observations->blocks[b].count;
    return rows;
}

void sf_observations_sum(const sf_observations *observations, sf_block_measure *measure,
                         const void *context, sf_wide *totals, size_t count)
{
    const sf_team *team = observations->team;
    sf_summary summary = sf_summary_create(
        (sf_summary_shape){.sums = count, .sum_bins = SF_PLAIN_SUM_BINS}, team->threads);
#pragma omp parallel for num_threads(team->threads)
    for (size_t b = 0; b < observations->block_count; b++) {
        double *sums = sf_alloc(count, sizeof *sums);
        measure(context, &observations->blocks[b], sums);
        for (size_t i = 0; i < count; i++)
            sf_sums_add(&summary.lanes[omp_get_thread_num()].sums, i, sums[i]);
        free(sums);
    }
    sf_summary_merge(&summary, team);
    for (size_t i = 0; i < count; i++) totals[i] = sf_sums_get(&summary.total.sums, i);
    sf_summary_free(&summary);
}

int64_t sf_observations_rows(const sf_observations *observations)
{
    int64_t rows = (int64_t)sf_observations_own_rows(observations);
    sf_team_sum(observations->team, &rows, 1);
    return rows;
}

static void measure_weight(const void *context, const sf_observation_block *block, double *sums)
{
    (void)context;
    for (size_t r = 0; r < block->count; r++) *sums += sf_observation_weight(block, r);
}

sf_wide sf_observations_weight(const sf_observations *observations)
{
    sf_wide weight;
    sf_observations_sum(observations, measure_weight, NULL, &weight, 1);
    return weight;
}

static void measure_classes(const void *classes, const sf_observation_block *block, double *sums)
{
    (void)classes;
    for (size_t r = 0; r < block->count; r++) {
        assert((size_t)block->targets[r] < *(const size_t *)classes);
        sums[(size_t)block->targets[r]] += sf_observation_weight(block, r);
    }
}

void sf_observations_weigh_classes(const sf_observations *observations, size_t classes,
                                   sf_wide *weights)
{
    sf_observations_sum(observations, measure_classes, &classes, weights, classes);
}
