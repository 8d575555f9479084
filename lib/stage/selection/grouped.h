/* One exact weighted quantile for each of many groups, whose rows lie mixed in the memory of all
 * ranks: the residuals in the leaves of a tree, for one.
 *
 * It narrows windows as a selector does. But its passes are over memory, and come thousands of
 * times in a job, so it takes more of them with far fewer buckets, and leaves the rows where they
 * are. */
#ifndef SF_STAGE_SELECTION_GROUPED_H
#define SF_STAGE_SELECTION_GROUPED_H

#include "runtime/team.h"

/* Row r has the value targets[r] − margins[r], which is finite, and belongs to groups[r]. */
typedef struct {
    const double *targets, *margins;
    const double *weights; /* above 0; null if all are 1 */
    uint32_t *groups;
    uint16_t *rows; /* [count] those that take part; the selection overwrites both */
    size_t count;
} sf_grouped_block;

typedef struct {
    const sf_team *team;
    sf_grouped_block *blocks; /* this rank's */
    size_t block_count, group_count;
    double weight_scale; /* see sf_fixed_point_scale */
} sf_grouped_rows;

typedef struct {
    int64_t weight; /* in fixed point; if it is 0, so is the value */
    double value;
} sf_group_quantile;

/* Collective. Sets `quantiles`, [group_count]: the least value whose cumulative weight reaches
 * `share` of its group's, or halfway to the next if it does so exactly. */
void sf_select_in_groups(const sf_grouped_rows *rows, double share, sf_group_quantile *quantiles);

#endif
