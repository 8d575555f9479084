#include "stage/selection/sharing.h"

#include <stdlib.h>

#include "core/memory.h"

/* Threads share lanes where their own would take over the first in all, and over the second each.
 */
enum { RANK_BYTES = 96 << 20, THREAD_BYTES = 6 << 20 };

size_t sf_shared_lane_count(sf_summary_shape shape, size_t threads)
{
    const size_t bytes = (size_t)sf_summary_bytes(shape, 0) + 1;
    return sf_min(threads, sf_max(sf_max(RANK_BYTES, threads * THREAD_BYTES) / bytes, 1));
}

sf_shared_summary sf_shared_summary_create(sf_summary_shape shape, size_t columns, size_t threads)
{
    const size_t lanes = sf_shared_lane_count(shape, threads);
    sf_shared_summary self = {sf_summary_create(shape, lanes), columns, NULL};
    if (lanes < threads) self.locks = sf_alloc(lanes * columns, sizeof *self.locks);
    for (size_t i = 0; self.locks && i < lanes * columns; i++) omp_init_lock(&self.locks[i]);
    return self;
}

void sf_shared_summary_free(sf_shared_summary *self)
{
    for (size_t i = 0; self->locks && i < self->summary.lane_count * self->columns; i++)
        omp_destroy_lock(&self->locks[i]);
    free(self->locks);
    sf_summary_free(&self->summary);
}

const sf_tally *sf_shared_summary_enter(sf_shared_summary *self, size_t thread, size_t column)
{
    const size_t lane = thread % self->summary.lane_count;
    if (self->locks) omp_set_lock(&self->locks[lane * self->columns + column]);
    return &self->summary.lanes[lane];
}

void sf_shared_summary_leave(sf_shared_summary *self, size_t thread, size_t column)
{
    const size_t lane = thread % self->summary.lane_count;
    if (self->locks) omp_unset_lock(&self->locks[lane * self->columns + column]);
}
