#include "runtime/placement.h"

#include <omp.h>
#include <stdlib.h>

#include "core/memory.h"

static size_t weight(hwloc_const_cpuset_t cpus)
{
    return (size_t)hwloc_bitmap_weight(cpus);
}

typedef struct {
    hwloc_obj_t *items;
    size_t count;
} core_list;

/* Those that have CPUs in `within`. Where the machine shows no cores, each CPU counts as one. */
static core_list list_cores(hwloc_topology_t topology, hwloc_const_cpuset_t within)
{
    core_list cores = {sf_alloc(weight(within), sizeof(hwloc_obj_t)), 0};
    const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_covering_cpuset_by_depth(topology, within, depth, core));)
        cores.items[cores.count++] = core;
    return cores;
}

/* For more parts than cores: deals the parts out to the cores in turn, as far as each has hardware
 * threads, and gives part `index` one hardware thread. */
static void pick_hardware_thread(core_list cores, hwloc_const_cpuset_t cpus, size_t parts,
                                 size_t index, hwloc_cpuset_t part)
{
    size_t *quotas = sf_alloc(cores.count, sizeof *quotas), core = 0;
    for (; parts > 0; core = core + 1 < cores.count ? core + 1 : 0) {
        hwloc_bitmap_and(part, cores.items[core]->cpuset, cpus);
        if (quotas[core] < weight(part)) quotas[core]++, parts--;
    }
    for (core = 0; index >= quotas[core]; core++) index -= quotas[core];
    hwloc_bitmap_and(part, cores.items[core]->cpuset, cpus);
    for (; index > 0; index--) hwloc_bitmap_clr(part, (unsigned)hwloc_bitmap_first(part));
    hwloc_bitmap_singlify(part);
    free(quotas);
}

/* Part `index` of `parts` of `cpus`: whole cores if there are enough, else a hardware thread, and
 * all of `cpus` if even those are too few. */
static hwloc_cpuset_t divide(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, size_t parts,
                             size_t index)
{
    if (parts <= 1 || weight(cpus) < parts) return sf_allocated(hwloc_bitmap_dup(cpus));
    const core_list cores = list_cores(topology, cpus);
    hwloc_cpuset_t part = sf_allocated(hwloc_bitmap_alloc());
    if (cores.count < parts) {
        pick_hardware_thread(cores, cpus, parts, index, part);
    } else {
        for (size_t i = cores.count * index / parts; i < cores.count * (index + 1) / parts; i++)
            hwloc_bitmap_or(part, part, cores.items[i]->cpuset);
        hwloc_bitmap_and(part, part, cpus);
    }
    free(cores.items);
    return part;
}

static size_t core_count(hwloc_topology_t topology, hwloc_const_cpuset_t cpus)
{
    const core_list cores = list_cores(topology, cpus);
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
