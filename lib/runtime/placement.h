/* Which hardware threads a rank and its threads run on. Nothing here is collective. */
#ifndef SF_RUNTIME_PLACEMENT_H
#define SF_RUNTIME_PLACEMENT_H

#include <hwloc.h>
#include <stdbool.h>

typedef struct {
    size_t ranks;   /* on this host that were granted the same CPUs, this one included */
    size_t index;   /* of this rank among them */
    size_t threads; /* asked for, or 0 for one on each core of the rank's share */
} sf_placement_request;

typedef struct {
    size_t threads;
    hwloc_cpuset_t *cpus; /* [threads] where each thread may run */
    bool pinned;          /* each thread has a core or a hardware thread to itself */
    bool oversubscribed;  /* the ranks have more threads than there are hardware threads */
} sf_placement;

/* Divides `granted` among the ranks, in the machine's own order so that a rank's cores are near
 * each other. Threads spread over cores before they share one. A job that leaves cores idle is not
 * pinned, so that the system can keep it apart from other jobs. */
sf_placement sf_placement_plan(hwloc_topology_t topology, hwloc_const_cpuset_t granted,
                               sf_placement_request request);

/* Binds the OpenMP threads. A refusal by the system costs only speed, and returns false. */
bool sf_placement_apply(hwloc_topology_t topology, const sf_placement *placement);

void sf_placement_clear(sf_placement *placement);

#endif
