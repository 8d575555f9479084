/* A first job file for some data. */
#ifndef SF_JOB_SETTINGS_PROPOSAL_H
#define SF_JOB_SETTINGS_PROPOSAL_H

#include "job/settings/survey.h"
#include "runtime/team.h"

/* Collective. Rank 0 prints a job for the files, folders and globs of `data`, once it has passed
 * the checks of any job. `assignments` are SECTION.KEY=VALUE, and go into it. */
sf_status sf_propose_job(const sf_team *team, const sf_strings *data, const sf_strings *assignments,
                         sf_error *error);

#endif
