/* Records between ranks. All is collective. */
#ifndef SF_STORE_SHARING_H
#define SF_STORE_SHARING_H

#include "runtime/team.h"
#include "store/record.h"

/* Gives the other ranks' empty groups the members of rank 0's. */
void sf_record_broadcast(const sf_team *team, sf_record *group);

/* Gives each rank's group the arrays of all, which are not bulk. Those with one path must be equal.
 */
void sf_record_unite(const sf_team *team, sf_record *group);

#endif
