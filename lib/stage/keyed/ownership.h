/* Which groups are in memory now, and which rank owns each. A window is a range of groups that fits
 * a task's budget; the task makes its passes for one window after another. Not collective, but all
 * ranks get the same answers. */
#ifndef SF_STAGE_KEYED_OWNERSHIP_H
#define SF_STAGE_KEYED_OWNERSHIP_H

#include "groups/groups.h"
#include "runtime/team.h"

/* The groups from `first` up to `end`. Rank r owns those from starts[r] up to starts[r + 1]. */
typedef struct {
    size_t first, end;
    size_t own_first, own_count;
    size_t *starts; /* [ranks + 1] */
} sf_ownership;

/* A group takes its owner so many bytes, and so many more for each row unless it has over
 * `most_rows`; such a one takes `large_bytes` more. */
typedef struct {
    double bytes, row_bytes;
    int64_t most_rows;
    double large_bytes;
} sf_group_cost;

/* The window from `first`: as many of the groups up to `end` as take about
 * `budget` bytes on each rank, but at least one if there is any. The ranks' shares cost alike. */
sf_ownership sf_ownership_create(const sf_team *team, const sf_groups *groups, size_t first,
                                 size_t end, sf_group_cost cost, double budget);

/* Accepts {0}. */
void sf_ownership_clear(sf_ownership *ownership);

#endif
