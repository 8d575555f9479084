#include "runtime/accelerators.h"

#include <hwloc/linux.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/memory.h"
#include "core/text.h"

/* Slurm sets some of these when it grants cards. Where it does not manage them, the user can. */
static const char *const grant_variables[] = {
    "SLURM_GPUS_ON_NODE",   "SLURM_STEP_GPUS",      "SLURM_JOB_GPUS",
    "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK",
};

sf_status sf_cards_check_grant(sf_error *error)
{
    if (!getenv("SLURM_JOB_ID")) return SF_OK;
    for (size_t i = 0; i < SF_COUNT(grant_variables); i++)
        if (getenv(grant_variables[i])) return SF_OK;
    return sf_fail(error, SF_INVALID, "Slurm has granted this job none");
}

uint64_t sf_card_nearness(hwloc_topology_t topology, hwloc_const_cpuset_t rank_cpus,
                          hwloc_const_cpuset_t card_cpus)
{
    /* The topology lacks the CPUs that the job may not use. */
    hwloc_cpuset_t both = sf_allocated(hwloc_bitmap_alloc());
    hwloc_bitmap_and(both, card_cpus, hwloc_topology_get_topology_cpuset(topology));
    const bool is_in_reach = !hwloc_bitmap_iszero(both);
    hwloc_bitmap_or(both, both, rank_cpus);
    hwloc_obj_t part = hwloc_get_obj_covering_cpuset(topology, both);
    hwloc_bitmap_free(both);
    return is_in_reach && part ? (uint64_t)part->depth : 0;
}

/* The ranks that have so far taken a card. */
static size_t load_of(const sf_card_offer *offers, size_t ranks, const sf_card_choice *choices,
                      uint64_t identity)
{
    size_t load = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        load += choices[rank].index != SF_NOT_FOUND &&
                offers[rank].identities[choices[rank].index] == identity;
    return load;
}

/* Gives a rank the least used of its cards that are so near and have fewer than `most` ranks. */
static void take_card(const sf_card_offer *offers, size_t ranks, sf_card_choice *choices,
                      size_t rank, uint64_t nearness, size_t most)
{
    size_t best = SF_NOT_FOUND;
    for (size_t i = 0; i < offers[rank].count; i++) {
        if (offers[rank].nearness[i] != nearness) continue;
        const size_t load = load_of(offers, ranks, choices, offers[rank].identities[i]);
        if (load < most) most = load, best = i;
    }
    choices[rank].index = best;
}

/* In each round a card takes one more rank, so none has two before all that can have one. */
void sf_cards_assign(const sf_card_offer *offers, size_t ranks, sf_card_choice *choices)
{
    uint64_t nearest = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        choices[rank] = (sf_card_choice){SF_NOT_FOUND, 0};
        for (size_t i = 0; i < offers[rank].count; i++)
            nearest = sf_max(nearest, offers[rank].nearness[i]);
    }
    for (size_t most = 1; most <= ranks; most++)
        for (uint64_t nearness = nearest + 1; nearness-- > 0;)
            for (size_t rank = 0; rank < ranks; rank++)
                if (choices[rank].index == SF_NOT_FOUND)
                    take_card(offers, ranks, choices, rank, nearness, most);
    for (size_t rank = 0; rank < ranks; rank++)
        if (offers[rank].count > 0)
            choices[rank].sharers =
                load_of(offers, ranks, choices, offers[rank].identities[choices[rank].index]);
}

/* Linux is asked for each card, as hwloc's own search for devices would open every driver. */
static void measure_nearness(const sf_team *team, const char *const *addresses,
                             sf_card_offer *offer)
{
    hwloc_topology_t topology = NULL;
    hwloc_cpuset_t own = sf_allocated(hwloc_bitmap_alloc()),
                   local = sf_allocated(hwloc_bitmap_alloc());
    hwloc_bitmap_list_sscanf(own, team->cpus);
    const bool is_known = !hwloc_topology_init(&topology) && !hwloc_topology_load(topology);
    for (size_t i = 0; is_known && i < offer->count; i++) {
        char *path = sf_format("/sys/bus/pci/devices/%s/local_cpus", addresses[i]);
        if (hwloc_linux_read_path_as_cpumask(path, local) == 0)
            offer->nearness[i] = sf_card_nearness(topology, own, local);
        free(path);
    }
    hwloc_bitmap_free(local);
    hwloc_bitmap_free(own);
    if (topology) hwloc_topology_destroy(topology);
}

sf_card_choice sf_cards_choose(const sf_team *team, sf_card_offer offer,
                               const char *const *addresses)
{
    typedef struct {
        uint64_t host;
        sf_card_offer offer;
    } report;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    if (offer.count > 1) measure_nearness(team, addresses, &offer);
    report *reports = sf_alloc(team->size, sizeof *reports);
    reports[team->rank] = (report){XXH3_64bits(host, strlen(host)), offer};
    sf_team_max(team, (uint64_t *)reports, team->size * sizeof *reports / sizeof(uint64_t));

    sf_card_offer *offers = sf_alloc(team->size, sizeof *offers);
    size_t ranks = 0, own = 0;
    for (size_t rank = 0; rank < team->size; rank++) {
        if (rank == team->rank) own = ranks;
        if (reports[rank].host == reports[team->rank].host) offers[ranks++] = reports[rank].offer;
    }
    sf_card_choice *choices = sf_alloc(ranks, sizeof *choices);
    sf_cards_assign(offers, ranks, choices);
    const sf_card_choice choice = choices[own];
    free(choices);
    free(offers);
    free(reports);
    return choice;
}
