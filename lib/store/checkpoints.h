/* A folder of numbered checkpoints, of which the newest two are kept. */
#ifndef SF_STORE_CHECKPOINTS_H
#define SF_STORE_CHECKPOINTS_H

#include "runtime/team.h"
#include "store/disk/claim.h"
#include "store/record.h"

/* Collective, or with a null `team` for one process alone. Reads the newest checkpoint that is
 * whole, and logs those that it passes over. `*record` is null if the folder holds none, and
 * SF_INVALID means that all are damaged. An I/O error may pass, so it is a failure and not damage.
 * The caller frees `*path`. */
sf_status sf_checkpoints_load(const sf_team *team, const char *folder, sf_record **record,
                              char **path, sf_error *error);

/* Not collective. Refuses a folder that could not be created or written. Creates nothing. */
sf_status sf_checkpoints_check(const char *folder, sf_error *error);

/* Collective. Adds a checkpoint, and then removes all others but the one at `*last`, which is
 * known to be whole and may be null. `*last` becomes the new one's path. `claim` is rank 0's, on
 * the job's output. */
sf_status sf_checkpoints_add(const sf_team *team, const sf_claim *claim, const char *folder,
                             const sf_record *record, char **last, sf_error *error);

/* Not collective. Removes the checkpoints, and the folder if it holds nothing else. */
sf_status sf_checkpoints_remove(const char *folder, sf_error *error);

#endif
