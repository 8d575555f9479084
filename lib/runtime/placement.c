#include "runtime/placement.h"

#include <omp.h>
#include <stdlib.h>

#include "core/memory.h"

static size_t weight(hwloc_const_cpuset_t cpus)
{
    return (size_t)hwloc_bitmap_weight(cpus);
}

/* The objects of one type that have CPUs in `within`. */
typedef struct {
    hwloc_obj_t *items;
    size_t count;
} unit_list;

static unit_list list_units(hwloc_topology_t topology, hwloc_const_cpuset_t within,
                            hwloc_obj_type_t type)
{
    unit_list units = {sf_alloc(weight(within), sizeof(hwloc_obj_t)), 0};
    const int depth = hwloc_get_type_or_below_depth(topology, type);
    for (hwloc_obj_t unit = NULL;
         (unit = hwloc_get_next_obj_covering_cpuset_by_depth(topology, within, depth, unit));)
        units.items[units.count++] = unit;
    return units;
}

/* Part `index` of `parts` of `cpus`: whole cores if there are enough, else hardware threads, and
 * all of them if even those are too few. */
static hwloc_cpuset_t divide(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, size_t parts,
                             size_t index)
{
    if (parts <= 1 || weight(cpus) < parts) return sf_allocated(hwloc_bitmap_dup(cpus));
    unit_list units = list_units(topology, cpus, HWLOC_OBJ_CORE);
    if (units.count < parts) {
        free(units.items);
        units = list_units(topology, cpus, HWLOC_OBJ_PU);
    }
    hwloc_cpuset_t part = sf_allocated(hwloc_bitmap_alloc());
    for (size_t i = units.count * index / parts; i < units.count * (index + 1) / parts; i++)
        hwloc_bitmap_or(part, part, units.items[i]->cpuset);
    hwloc_bitmap_and(part, part, cpus);
    free(units.items);
    return part;
}

static size_t core_count(hwloc_topology_t topology, hwloc_const_cpuset_t cpus)
{
    const unit_list cores = list_units(topology, cpus, HWLOC_OBJ_CORE);
    free(cores.items);
    return cores.count;
}

sf_placement sf_placement_plan(hwloc_topology_t topology, hwloc_const_cpuset_t granted,
                               sf_placement_request request)
{
    hwloc_cpuset_t share = divide(topology, granted, request.ranks, request.index);
    sf_placement placement = {.threads = request.threads};
    if (!placement.threads)
        placement.threads = request.ranks > weight(granted) ? 1 : core_count(topology, share);

    const size_t demand = placement.threads * request.ranks;
    placement.oversubscribed =
        request.threads ? demand > weight(granted) : request.ranks > weight(granted);
    placement.pinned = !placement.oversubscribed && placement.threads <= weight(share) &&
                       placement.threads >= core_count(topology, share);
    placement.cpus = sf_alloc(placement.threads, sizeof(hwloc_cpuset_t));
    for (size_t thread = 0; thread < placement.threads; thread++)
        placement.cpus[thread] =
            placement.pinned
                ? divide(topology, share, placement.threads, thread)
                : sf_allocated(hwloc_bitmap_dup(placement.oversubscribed ? granted : share));
    hwloc_bitmap_free(share);
    return placement;
}

bool sf_placement_apply(hwloc_topology_t topology, const sf_placement *placement)
{
    bool bound = true;
#pragma omp parallel num_threads(placement->threads) reduction(&& : bound)
    bound =
        !hwloc_set_cpubind(topology, placement->cpus[omp_get_thread_num()], HWLOC_CPUBIND_THREAD);
    return bound;
}

void sf_placement_clear(sf_placement *placement)
{
    for (size_t thread = 0; thread < placement->threads; thread++)
        hwloc_bitmap_free(placement->cpus[thread]);
    free(placement->cpus);
    *placement = (sf_placement){0};
}
