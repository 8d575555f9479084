/* The values of a job's settings. settings.h reads and compares them. */
#ifndef SF_JOB_SETTINGS_TYPES_H
#define SF_JOB_SETTINGS_TYPES_H

#include "job/settings/expressions.h"
#include "stage/stage.h"

/* What to make of a partition that has the values of a known one, when nothing else tells whether
 * it is that one. */
typedef enum { SF_EQUAL_REFUSE, SF_EQUAL_NEW, SF_EQUAL_MOVED } sf_equal_partitions;

typedef struct {
    const sf_stage_type *type;
    void *values;             /* as its table lays them out */
    uint64_t given;           /* see sf_job_facts */
    bool has_former_defaults; /* of recalled settings; see sf_setting_table */
} sf_stage_settings;

typedef struct {
    sf_stage_settings *stages; /* all that a user can ask for */
    size_t stage_count;
    unsigned chosen;      /* a bit for each of those */
    int equal_partitions; /* an sf_equal_partitions */
    sf_strings files, validation_files;
    sf_selection selection;
    char *group, *order;
    int64_t folds;
    sf_expression where; /* of [validation] */
    sf_holdout holdout;
    unsigned grouped;    /* [groups] stages, as `chosen` is; 0 for all that can be */
    double group_memory; /* bytes on each rank, or 0 to go by the machine */
    char *output, *checkpoint_folder;
    char *predictions;          /* of the held-out rows; or null */
    double checkpoint_interval; /* seconds */
} sf_settings;

#endif
