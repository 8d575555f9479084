/* To which stages [groups] applies. Not collective. */
#ifndef SF_JOB_SETTINGS_GROUPS_H
#define SF_JOB_SETTINGS_GROUPS_H

#include "job/settings/types.h"

/* Whether the job runs this stage for each group, and not for the whole table. */
bool sf_settings_group(const sf_settings *settings, const sf_stage_type *type);

/* Refuses a [groups] section that names stages which it cannot apply to, or applies to none. */
sf_status sf_settings_check_groups(const sf_settings *settings, sf_error *error);

#endif
