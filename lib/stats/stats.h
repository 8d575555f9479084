/* Stages that describe the table. */
#ifndef SF_STATS_STATS_H
#define SF_STATS_STATS_H

#include "stage/stage.h"
#include "stats/settings.h"

/* /stats: counts, extremes and moments of the numeric columns, in one pass. */
extern const sf_stage_type sf_stats_stage;

/* /groups: the keys and the rows of each group, from the scan; and /groups/stats. */
extern const sf_stage_type sf_group_keys_stage, sf_grouped_stats_stage;

/* /levels: the levels that training rows hold, and /level_counts: those of the rows that /stats
 * describes, whose settings it takes. They share a pass of their own, in which the reader learns
 * levels, before the models exist. Their results are also their state. */
extern const sf_stage_type sf_scan_stage, sf_level_counts_stage;

/* /expressions: the job's formulas, and the rows in which they had no value or lost digits; and
 * /rows/filtered. It refuses a filter that leaves no rows. */
extern const sf_stage_type sf_expressions_stage;

/* /rows: how many rows played which part in the models, and features that look like row numbers. */
extern const sf_stage_type sf_audit_stage;

/* As sf_rows_weights, but it takes negative weights if the job allows them. */
const double *sf_stats_weights(const sf_table *table, const sf_tile *tile, sf_error *error);

#endif
