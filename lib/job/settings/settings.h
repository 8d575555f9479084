/* What a job file can say. Each setting is one row of a table, from which parsing, defaults, limits
 * and the comparison of two jobs all follow. Nothing here is collective. */
#ifndef SF_JOB_SETTINGS_SETTINGS_H
#define SF_JOB_SETTINGS_SETTINGS_H

#include "linear/linear.h"
#include "linear/settings.h"
#include "quantiles/quantiles.h"
#include "stats/stats.h"
#include "trees/settings.h"
#include "trees/trees.h"

/* What to make of a partition that has the values of a known one, when nothing else tells whether
 * it is that one. */
typedef enum { SF_EQUAL_REFUSE, SF_EQUAL_NEW, SF_EQUAL_MOVED } sf_equal_partitions;

typedef struct {
    unsigned stages;      /* a bit for each of sf_job_stages */
    int equal_partitions; /* an sf_equal_partitions */
    sf_strings files, validation_files;
    sf_selection selection;
    char *group, *where;
    sf_holdout holdout;
    sf_stats_settings stats;
    sf_quantile_settings quantiles;
    sf_covariance_settings covariance;
    sf_linear_settings linear;
    sf_tree_settings trees;
    char *output, *checkpoint_folder;
    double checkpoint_interval; /* seconds */

    /* Of recalled settings. Format 1 wrote 1 for a default that is now `auto`; and before the first
     * tree, neither has had any effect. */
    bool one_may_be_auto;
} sf_settings;

/* The stages that a user can ask for, in the order of the results. */
typedef struct {
    const sf_stage_type *type;
    const sf_model_type *model; /* or null */
    size_t settings_offset;
} sf_job_stage;

extern const sf_job_stage sf_job_stages[];
extern const size_t sf_job_stage_count;

sf_settings sf_settings_defaults(void);
void sf_settings_clear(sf_settings *settings);

/* Names are in any letter case. An empty value stands for the default. */
sf_status sf_settings_check_section(const char *section, sf_error *error);
sf_status sf_settings_set(sf_settings *settings, const char *section, const char *key,
                          const char *value, sf_error *error);

/* Takes SECTION.KEY=VALUE. */
sf_status sf_settings_assign(sf_settings *settings, const char *assignment, sf_error *error);

/* After the last value: checks what is required and what conflicts, and derives the rest. */
sf_status sf_settings_complete(sf_settings *settings, sf_error *error);

bool sf_settings_have_stage(const sf_settings *settings, const sf_stage_type *type);
bool sf_settings_have_model(const sf_settings *settings);
bool sf_settings_have_validation(const sf_settings *settings);

/* The settings that the results depend on, as SECTION.KEY=VALUE in one spelling. */
sf_strings sf_settings_describe(const sf_settings *settings);

/* Refuses, naming it, a setting by which `now` differs from `before`. Rounds may rise. If the sums
 * are to be `finished_afresh`, settings that act only on the sums may differ too. */
sf_status sf_settings_compare(const sf_settings *before, const sf_settings *now,
                              bool finished_afresh, sf_error *error);

/* Refuses, with the reason, settings whose results cannot take in more rows later. */
sf_status sf_settings_check_mergeable(const sf_settings *settings, sf_error *error);

/* The settings of the job that wrote a results file or a checkpoint. Clear them afterwards,
 * whatever the outcome. */
sf_status sf_settings_recall(const sf_record *record, sf_settings *settings, sf_error *error);

#endif
