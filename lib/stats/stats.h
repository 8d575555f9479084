/* Stages that describe the table. None takes settings. */
#ifndef SF_STATS_STATS_H
#define SF_STATS_STATS_H

#include "stage/stage.h"

/* /stats: counts, extremes and moments of the numeric columns, in one pass. */
extern const sf_stage_type sf_stats_stage;

/* /levels: the levels that training rows hold. It has a pass of its own, before the models exist.
 */
extern const sf_stage_type sf_scan_stage;

/* The dictionaries, [threads][columns], in which the reader numbers levels for a scan. */
sf_dictionary *sf_scan_dictionaries(void *stage);

/* /rows: how many rows played which part in the models, and features that look like row numbers. */
extern const sf_stage_type sf_audit_stage;

#endif
