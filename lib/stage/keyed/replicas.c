#include "stage/keyed/replicas.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"

/* Collective. */
static size_t most_replicas(const sf_team *team, size_t state_bytes, double budget)
{
    uint64_t threads = team->threads;
    sf_team_max(team, &threads, 1);
    return (size_t)(fmax(budget / (double)threads, SF_REPLICA_BYTES) / (double)state_bytes);
}

static void choose_groups(sf_replicas *self, const sf_groups *groups, double budget)
{
    const sf_ownership *window = self->owned.ownership;
    const size_t state_bytes = sf_max(self->owned.form.state_words, 1) * sizeof(uint64_t);
    const size_t most = most_replicas(self->team, state_bytes, budget);
    int64_t rows = 0;
    for (size_t g = window->first; g < window->end; g++) rows += groups->rows[g];
    const bool takes_all = (window->end - window->first) * state_bytes <= SF_REPLICA_BYTES;
    const size_t share = takes_all ? 0 : (size_t)rows / (256 * self->team->size);
    const int64_t fewest_rows = (int64_t)sf_max(share, (size_t)self->owned.form.most_held_rows);
    for (size_t rank = 0; rank < self->team->size; rank++) {
        for (size_t g = window->starts[rank]; g < window->starts[rank + 1]; g++) {
            if (groups->rows[g] <= fewest_rows || self->count == most) continue;
            self->groups = sf_grow(self->groups, self->count, sizeof *self->groups);
            self->groups[self->count++] = (sf_group)g;
        }
        self->starts[rank + 1] = self->count;
    }
}

/* Of a replicated group that this rank owns. */
static uint64_t *owned_state(const sf_replicas *self, size_t replica)
{
    const size_t slot = self->groups[replica] - self->owned.ownership->own_first;
    return self->owned.words + sf_owned_state_start(&self->owned, slot);
}

sf_replicas sf_replicas_create(const sf_team *team, const sf_groups *groups, sf_owned_states owned,
                               double budget)
{
    sf_replicas self = {.team = team,
                        .owned = owned,
                        .starts = sf_alloc(team->size + 1, sizeof(size_t)),
                        .lanes = sf_alloc(team->threads, sizeof(uint64_t *))};
    choose_groups(&self, groups, budget);
    if (self.count == 0) return self;
    self.frames = sf_alloc(self.count, owned.form.frame_words * sizeof(uint64_t));
    for (size_t i = self.starts[team->rank]; i < self.starts[team->rank + 1]; i++)
        memcpy(self.frames + i * owned.form.frame_words, owned_state(&self, i),
               owned.form.frame_words * sizeof(uint64_t));
    sf_team_max(team, self.frames, self.count * owned.form.frame_words);
    return self;
}

static void free_lanes(sf_replicas *self)
{
    for (size_t thread = 0; self->lanes && thread < self->team->threads; thread++) {
        free(self->lanes[thread]);
        self->lanes[thread] = NULL;
    }
}

void sf_replicas_clear(sf_replicas *replicas)
{
    free_lanes(replicas);
    free(replicas->lanes);
    free(replicas->frames);
    free(replicas->starts);
    free(replicas->groups);
    *replicas = (sf_replicas){0};
}

uint64_t *sf_replicas_lane(sf_replicas *replicas, size_t thread)
{
    if (replicas->lanes[thread]) return replicas->lanes[thread];
    const size_t frame_words = replicas->owned.form.frame_words,
                 words = replicas->owned.form.state_words;
    uint64_t *lane = sf_alloc_aligned(replicas->count, words * sizeof *lane);
    for (size_t i = 0; i < replicas->count; i++)
        memcpy(lane + i * words, replicas->frames + i * frame_words, frame_words * sizeof *lane);
    return replicas->lanes[thread] = lane;
}

void sf_replicas_merge(sf_replicas *replicas, sf_state_combine *combine, void *context)
{
    const sf_team *team = replicas->team;
    const size_t words = replicas->owned.form.state_words;
    if (replicas->count == 0 || words == 0) return;
    uint64_t *total = sf_replicas_lane(replicas, 0);
#pragma omp parallel for num_threads(team->threads)
    for (size_t i = 0; i < replicas->count; i++)
        for (size_t thread = 1; thread < team->threads; thread++)
            if (replicas->lanes[thread])
                combine(context, total + i * words, replicas->lanes[thread] + i * words);

    const size_t first = replicas->starts[team->rank];
    const size_t own = replicas->starts[team->rank + 1] - first;
    size_t count;
    uint64_t *received =
        sf_team_exchange(team, total, words * sizeof *total, replicas->starts, &count);
    free_lanes(replicas);
#pragma omp parallel for num_threads(team->threads)
    for (size_t i = 0; i < own; i++)
        for (size_t sent = i; sent < count; sent += own)
            combine(context, owned_state(replicas, first + i), received + sent * words);
    free(received);
}
