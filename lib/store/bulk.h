/* Bulk arrays, for code that needs them whole. */
#ifndef SF_STORE_BULK_H
#define SF_STORE_BULK_H

#include "runtime/team.h"
#include "store/record.h"

/* Collective, unless `team` is null. Turns every bulk array in `group`, at any depth, into an
 * ordinary one that every rank holds. */
sf_status sf_bulk_load_all(const sf_team *team, sf_record *group, sf_error *error);

#endif
