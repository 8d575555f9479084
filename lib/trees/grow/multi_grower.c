#include "trees/grow/multi_grower.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/memory.h"

/* Threads that share a tree lose about as much time in waiting as so many cells take. Threads that
 * do not share lose this part of theirs, since trees differ. */
#define WAITING_CELLS 0x1p18
#define UNEVENNESS 0.1

/* What all forks may take, and what each needs beside its rows and histograms: its scratch, and the
 * rests of huge pages. */
enum { FORK_BUDGET = 96 << 20, FORK_SLACK = 5 << 20 };

/* All that one thread needs to grow trees. */
typedef struct {
    sf_team team;
    sf_traffic traffic;
    sf_grower *grower;
    sf_backend *backend;
} worker;

struct sf_multi_grower {
    const sf_shards *shards;
    const sf_tree_settings *settings;
    sf_grower *grower;
    sf_backend *backend;
    double cells;
    size_t most_workers;
    worker *workers; /* [most_workers]; each is made at its first use */
};

static double fork_bytes(double rows, size_t bins, double grower_bytes)
{
    return grower_bytes + rows * sizeof(sf_entry) +
           (double)(SF_FORESEEN_TREES * bins * sizeof(sf_pair) + FORK_SLACK);
}

double sf_multi_grower_bytes(size_t threads, double rows, size_t bins, double grower_bytes)
{
    if (threads < 2 || 2 * fork_bytes(rows, 0, 0) > FORK_BUDGET) return 0;
    return fmin((double)threads * fork_bytes(rows, bins, grower_bytes), FORK_BUDGET);
}

sf_multi_grower *sf_multi_grower_create(const sf_shards *shards, const sf_tree_settings *settings,
                                        sf_grower *grower, sf_backend *backend)
{
    const sf_team *team = shards->context->team;
    const sf_shard_list *training = &shards->lists[SF_TRAINING];
    const sf_backend_plan needs = sf_grower_needs(grower);
    const size_t features = shards->model->binning.count;
    size_t rows = 0;
    for (size_t s = 0; s < training->count; s++) rows += training->items[s].count;
    const size_t bins = needs.bin_starts[features],
                 grower_bytes = (needs.stores + needs.batch) * bins * sizeof(sf_pair) +
                                needs.slots * training->count * sizeof(uint32_t);
    const double affordable = FORK_BUDGET / fork_bytes((double)rows, bins, (double)grower_bytes);
    const size_t most =
        team->size == 1 && backend->fork ? sf_min(team->threads, (size_t)affordable) : 0;
    const sf_multi_grower self = {shards,
                                  settings,
                                  grower,
                                  backend,
                                  (double)(rows * features),
                                  most,
                                  sf_alloc(most, sizeof(worker))};
    return sf_copy(&self, 1, sizeof self);
}

void sf_multi_grower_destroy(sf_multi_grower *self)
{
    if (!self) return;
    for (worker *own = self->workers; own < self->workers + self->most_workers; own++) {
        if (own->backend) own->backend->destroy(own->backend);
        sf_grower_destroy(own->grower);
    }
    free(self->workers);
    free(self);
}

static size_t divide_up(size_t count, size_t divisor)
{
    return (count + divisor - 1) / divisor;
}

/* Grows the trees of one of `groups`, which are of nearly equal size. */
static void grow_group(sf_grower *grower, sf_backend *backend, const sf_tree_plan *plans,
                       size_t count, sf_tree *trees, size_t group, size_t groups)
{
    const size_t first = divide_up(group * count, groups),
                 end = divide_up((group + 1) * count, groups);
    if (backend->foresee) backend->foresee(backend, plans + first, end - first);
    for (size_t t = first; t < end; t++) sf_grower_grow(grower, backend, &plans[t], &trees[t]);
}

static bool is_faster_apart(const sf_multi_grower *self, size_t count, size_t workers)
{
    if (workers < 2) return false;
    const double threads = (double)self->shards->context->team->threads,
                 apart = (double)divide_up(count, workers) * self->cells * (1 + UNEVENNESS),
                 together = (double)count * (self->cells / threads + WAITING_CELLS);
    return apart < together;
}

static void open_worker(const sf_multi_grower *self, worker *own)
{
    own->team = *self->shards->context->team;
    own->team.threads = 1;
    own->team.traffic = &own->traffic;
    own->grower = sf_grower_create(&own->team, &self->shards->model->binning, self->settings,
                                   sf_grower_needs(self->grower).directions);
    own->backend = self->backend->fork(self->backend);
}

static void grow_apart(sf_multi_grower *self, size_t workers, const sf_tree_plan *plans,
                       size_t count, sf_tree *trees)
{
    const sf_team *team = self->shards->context->team;
    const size_t groups = workers * divide_up(count, workers * SF_FORESEEN_TREES);
    atomic_size_t next = 0;
    /* With all threads, since OpenMP would end those that a region leaves out. */
#pragma omp parallel for num_threads(team->threads) schedule(static, 1)
    for (size_t w = 0; w < workers; w++) {
        worker *own = &self->workers[w];
        if (!own->backend) open_worker(self, own);
        for (size_t group = next++; group < groups; group = next++)
            grow_group(own->grower, own->backend, plans, count, trees, group, groups);
    }
    for (worker *own = self->workers; own < self->workers + workers; own++) {
        team->traffic->scatters += own->traffic.scatters;
        own->traffic.scatters = 0;
    }
}

void sf_multi_grower_grow(sf_multi_grower *self, const sf_tree_plan *plans, size_t count,
                          sf_tree *trees)
{
    const size_t workers = sf_min(self->most_workers, count);
    if (is_faster_apart(self, count, workers)) {
        grow_apart(self, workers, plans, count, trees);
        return;
    }
    const size_t groups = divide_up(count, SF_FORESEEN_TREES);
    for (size_t group = 0; group < groups; group++)
        grow_group(self->grower, self->backend, plans, count, trees, group, groups);
}
