/* A summary of several columns, whose lanes threads share where a lane for each would take too
 * much memory. They then take turns at each column. Nothing here is collective. */
#ifndef SF_STAGE_SELECTION_SHARING_H
#define SF_STAGE_SELECTION_SHARING_H

#include <omp.h>

#include "stage/summary.h"

typedef struct {
    sf_summary summary;
    size_t columns;
    omp_lock_t *locks; /* [lanes][columns], or null if no lane is shared */
} sf_shared_summary;

size_t sf_shared_lane_count(sf_summary_shape shape, size_t threads);

/* `threads` is how many may fold one column at once. */
sf_shared_summary sf_shared_summary_create(sf_summary_shape shape, size_t columns, size_t threads);
void sf_shared_summary_free(sf_shared_summary *self);

/* Between these two, a thread may change that column's part of the lane. */
const sf_tally *sf_shared_summary_enter(sf_shared_summary *self, size_t thread, size_t column);
void sf_shared_summary_leave(sf_shared_summary *self, size_t thread, size_t column);

#endif
