/* The groups for which every thread keeps a state of its own during a pass: all of a window if they
 * fit the cache, and else those with so many rows that their owner could not keep up. A group
 * whose rows are held is never among them. */
#ifndef SF_STAGE_KEYED_REPLICAS_H
#define SF_STAGE_KEYED_REPLICAS_H

#include "stage/keyed/states.h"

/* A window of states up to this size is replicated whole. */
enum { SF_REPLICA_BYTES = 16 << 20 };

typedef struct {
    const sf_team *team;
    sf_owned_states owned; /* borrowed */
    sf_group *groups;      /* [count], rising */
    size_t count;
    size_t *starts;   /* [ranks + 1] of the groups that each owns, in that list */
    uint64_t *frames; /* [count][frame_words] */
    uint64_t **lanes; /* [threads][count][state_words], each null until it is used */
} sf_replicas;

/* Collective. The replicas of all of a rank's threads take at most `budget` bytes, or else
 * SF_REPLICA_BYTES for each thread. */
sf_replicas sf_replicas_create(const sf_team *team, const sf_groups *groups, sf_owned_states owned,
                               double budget);

/* Not collective. Accepts {0}. */
void sf_replicas_clear(sf_replicas *replicas);

/* Not collective. A thread's states; only that thread asks for them. */
uint64_t *sf_replicas_lane(sf_replicas *replicas, size_t thread);

/* Collective. Moves the sums of all lanes to the owners' states. Threads call `combine` at once. */
typedef void sf_state_combine(void *context, void *into, const void *from);
void sf_replicas_merge(sf_replicas *replicas, sf_state_combine *combine, void *context);

#endif
