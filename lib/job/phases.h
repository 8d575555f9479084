/* Where an attempt's time and traffic go. All ranks enter the same phases in the same order. */
#ifndef SF_JOB_PHASES_H
#define SF_JOB_PHASES_H

#include "runtime/team.h"
#include "store/record.h"

/* For what lies between the phases that have a name of their own. */
#define SF_OTHER_PHASE "other"

typedef struct sf_phases sf_phases;

/* Not collective. The first phase, "start", has been under way since the team started. */
sf_phases *sf_phases_create(const sf_team *team);
void sf_phases_destroy(sf_phases *phases); /* accepts null */

/* Not collective. Ends the present phase, and begins the named one or goes on with it. Returns the
 * name of the one that it ended, which lasts as long as `phases`. */
const char *sf_phases_enter(sf_phases *phases, const char *name);

/* Collective. Writes `phases` and `rank_bytes`, as they stand, into the group /run. */
void sf_phases_save(sf_phases *phases, sf_record *run);

#endif
