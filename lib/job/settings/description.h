/* The settings as results and checkpoints record them, and whether a later job's agree with those.
 * Nothing here is collective. */
#ifndef SF_JOB_SETTINGS_DESCRIPTION_H
#define SF_JOB_SETTINGS_DESCRIPTION_H

#include "job/settings/settings.h"

/* The settings that the results depend on, as SECTION.KEY=VALUE in one spelling. */
sf_strings sf_settings_describe(const sf_settings *settings);

/* Refuses, naming it, a setting by which `now` differs from `before`, unless it has risen and may.
 * If `only_sums` are taken from the earlier job, settings that act on the sums may differ too. */
sf_status sf_settings_compare(const sf_settings *before, const sf_settings *now, bool only_sums,
                              sf_error *error);

/* For jobs that passed that comparison: the key of a stage's setting that has risen, or null. */
const char *sf_settings_find_rise(const sf_settings *before, const sf_settings *now,
                                  const sf_stage_type *type);

/* The settings of the job that wrote a results file or a checkpoint. Clear them afterwards,
 * whatever the outcome. */
sf_status sf_settings_recall(const sf_record *record, sf_settings *settings, sf_error *error);

#endif
