#include "job/phases.h"

#include <stdlib.h>

#include "core/bits.h"
#include "core/log.h"
#include "core/memory.h"

typedef struct {
    double seconds;
    sf_traffic traffic;
} cost;

struct sf_phases {
    const sf_team *team;
    sf_strings names;
    cost *costs; /* [names] on this rank */
    size_t present;
    cost settled; /* of the whole attempt, when the present phase was last charged */
};

static size_t find_or_add(sf_phases *phases, const char *name)
{
    const size_t count = phases->names.count, found = sf_strings_find(&phases->names, name);
    if (found != SF_NOT_FOUND) return found;
    phases->costs = sf_grow(phases->costs, count, sizeof *phases->costs);
    phases->costs[count] = (cost){0};
    sf_strings_add(&phases->names, name);
    return count;
}

sf_phases *sf_phases_create(const sf_team *team)
{
    sf_phases *phases = sf_alloc(1, sizeof *phases);
    phases->team = team;
    phases->present = find_or_add(phases, "start");
    return phases;
}

void sf_phases_destroy(sf_phases *phases)
{
    if (!phases) return;
    sf_strings_clear(&phases->names);
    free(phases->costs);
    free(phases);
}

static void charge_present(sf_phases *phases)
{
    const cost now = {sf_clock() - phases->team->start_time, *phases->team->traffic},
               before = phases->settled;
    cost *own = &phases->costs[phases->present];
    own->seconds += now.seconds - before.seconds;
    own->traffic.seconds += now.traffic.seconds - before.traffic.seconds;
    own->traffic.collectives += now.traffic.collectives - before.traffic.collectives;
    own->traffic.scatters += now.traffic.scatters - before.traffic.scatters;
    own->traffic.bytes += now.traffic.bytes - before.traffic.bytes;
    phases->settled = now;
}

const char *sf_phases_enter(sf_phases *phases, const char *name)
{
    const char *ended = phases->names.items[phases->present];
    charge_present(phases);
    phases->present = find_or_add(phases, name);
    return ended;
}

static void *add_column(const sf_phases *phases, sf_record *run, const char *path,
                        sf_record_kind kind)
{
    return sf_record_array(run, path, kind, 1, &phases->names.count)->data;
}

/* Collective. The longest time that a rank worked in each phase, over the mean. */
static void measure_imbalance(const sf_phases *phases, double *imbalance)
{
    const sf_team *team = phases->team;
    const size_t count = phases->names.count;
    double *total = sf_alloc(count, sizeof *total);
    uint64_t *longest = sf_alloc(count, sizeof *longest);
    for (size_t i = 0; i < count; i++) {
        total[i] = phases->costs[i].seconds - phases->costs[i].traffic.seconds;
        longest[i] = sf_key_of(total[i]);
    }
    sf_team_sum_doubles(team, total, count);
    sf_team_max(team, longest, count);
    for (size_t i = 0; i < count; i++)
        imbalance[i] = total[i] > 0 ? sf_value_of(longest[i]) * (double)team->size / total[i] : 1;
    free(longest);
    free(total);
}

void sf_phases_save(sf_phases *phases, sf_record *run)
{
    const sf_team *team = phases->team;
    charge_present(phases);
    sf_record_put_texts(run, "phases/names", &phases->names);
    double *seconds = add_column(phases, run, "phases/seconds", SF_DOUBLES);
    int64_t *collectives = add_column(phases, run, "phases/collectives", SF_INTEGERS),
            *batches = add_column(phases, run, "phases/batches", SF_INTEGERS),
            *bytes = add_column(phases, run, "phases/bytes", SF_INTEGERS);
    for (size_t i = 0; i < phases->names.count; i++) {
        const cost *own = &phases->costs[i];
        seconds[i] = own->seconds;
        collectives[i] = own->traffic.collectives;
        batches[i] = own->traffic.scatters;
        bytes[i] = own->traffic.bytes;
    }
    sf_team_max(team, (uint64_t *)bytes, phases->names.count);
    measure_imbalance(phases, add_column(phases, run, "phases/imbalance", SF_DOUBLES));

    int64_t *totals = sf_record_integers(run, "rank_bytes", team->size);
    totals[team->rank] = phases->settled.traffic.bytes;
    sf_team_sum(team, totals, team->size);
}
