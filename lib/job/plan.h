/* What a job's settings come to: a list of tasks. Nothing here is collective. */
#ifndef SF_JOB_PLAN_H
#define SF_JOB_PLAN_H

#include "job/settings/settings.h"

/* One instance of a stage. A plan may hold several of one stage, each with a group of its own. */
typedef struct {
    const sf_stage_type *type;
    const void *settings; /* borrowed */
    char *group;          /* its name in the log, and its path in the results */
    char *state;          /* its name in a checkpoint's /state, and among the kept sums */

    /* The tasks of one wave are alive together, and share their passes. They start when those of
     * all earlier waves have written their results. */
    size_t wave;

    bool is_grouped; /* [groups] applies to it */
} sf_task;

/* The first wave may be empty. */
enum { SF_SCAN_WAVE, SF_MAIN_WAVE };

typedef struct {
    sf_task *tasks;
    size_t count, wave_count;
    size_t grouped_count; /* of the tasks that [groups] applies to */
    bool scans;           /* its first wave reads the table */
} sf_plan;

/* A task for each stage that the job asks for, and for each helper that those need on a table with
 * these columns. The settings must outlive the plan. */
sf_plan sf_plan_create(const sf_settings *settings, const sf_schema *schema);
void sf_plan_clear(sf_plan *plan);

/* Whether such a plan has a scan. */
bool sf_plan_scans(const sf_settings *settings, const sf_schema *schema);

#endif
