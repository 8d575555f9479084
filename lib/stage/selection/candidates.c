/* Chunks are cut from huge pages, since faults on small ones would cost more than all the rest. */
#include "stage/selection/candidates.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

enum { RANK_BYTES = 48 << 20, MOST_SPARE_BYTES = 112 << 20, SLAB_BYTES = 2 << 20 };

/* A column's chunks grow by a quarter at a time, between these numbers of values. */
enum { SHORTEST_CHUNK = 32, LONGEST_CHUNK = 4096 };

typedef struct {
    sf_candidate_chunk **chunks; /* [columns] the latest of each */
    char **slabs;
    size_t slab_count, unused; /* the second: bytes at the start of the last */
} thread_store;

struct sf_candidates {
    size_t threads;
    thread_store *stores;    /* [threads] */
    atomic_llong slabs_left; /* negative once they have outgrown their room */
};

size_t sf_candidates_room(size_t threads, double spare)
{
    return sf_max(RANK_BYTES + (size_t)fmin(spare / 2, MOST_SPARE_BYTES), threads * SLAB_BYTES);
}

sf_candidates *sf_candidates_create(size_t columns, size_t threads, size_t room)
{
    sf_candidates *self = sf_alloc(1, sizeof *self);
    self->threads = threads;
    self->stores = sf_alloc(threads, sizeof *self->stores);
    for (size_t thread = 0; thread < threads; thread++)
        self->stores[thread].chunks = sf_alloc(columns, sizeof(sf_candidate_chunk *));
    atomic_init(&self->slabs_left, (long long)(room / SLAB_BYTES));
    return self;
}

static void drop_store(thread_store *own)
{
    for (size_t i = 0; i < own->slab_count; i++) free(own->slabs[i]);
    free(own->slabs);
    free(own->chunks);
    *own = (thread_store){0};
}

void sf_candidates_destroy(sf_candidates *self)
{
    if (!self) return;
    for (size_t thread = 0; thread < self->threads; thread++) drop_store(&self->stores[thread]);
    free(self->stores);
    free(self);
}

double sf_candidates_bytes(size_t columns, size_t threads, double values)
{
    const double all = 3 * values * sizeof(double) + (double)(threads * SLAB_BYTES);
    return fmin((double)sf_candidates_room(threads, 0), all) +
           (double)(threads * columns * sizeof(sf_candidate_chunk *));
}

/* Null if there is no room for it. */
static sf_candidate_chunk *add_chunk(sf_candidates *self, thread_store *own, size_t column,
                                     bool weighted)
{
    const sf_candidate_chunk *last = own->chunks[column];
    const size_t capacity = last ? sf_min(last->capacity * 5 / 4, LONGEST_CHUNK) : SHORTEST_CHUNK;
    const size_t bytes = sizeof *last + (weighted ? 2 : 1) * capacity * sizeof(double);
    if (bytes > own->unused) {
        if (self->slabs_left-- <= 0) return NULL;
        own->slabs = sf_grow(own->slabs, own->slab_count, sizeof *own->slabs);
        own->slabs[own->slab_count++] = sf_alloc_pages(SLAB_BYTES);
        own->unused = SLAB_BYTES;
    }
    own->unused -= bytes;
    sf_candidate_chunk *chunk = (void *)(own->slabs[own->slab_count - 1] + own->unused);
    double *values = (double *)(chunk + 1);
    *chunk = (sf_candidate_chunk){values, weighted ? values + capacity : NULL, 0, capacity, last};
    return own->chunks[column] = chunk;
}

void sf_candidates_add(sf_candidates *self, size_t thread, size_t column, const double *values,
                       const double *weights, size_t count)
{
    thread_store *own = &self->stores[thread];
    for (size_t done = 0, step; done < count && self->slabs_left >= 0; done += step) {
        sf_candidate_chunk *chunk = own->chunks[column];
        if (!chunk || chunk->count == chunk->capacity)
            chunk = add_chunk(self, own, column, weights);
        if (!chunk) break;
        step = sf_min(count - done, chunk->capacity - chunk->count);
        memcpy(chunk->values + chunk->count, values + done, step * sizeof *values);
        if (weights) memcpy(chunk->weights + chunk->count, weights + done, step * sizeof *weights);
        chunk->count += step;
    }
    if (self->slabs_left < 0 && own->chunks) drop_store(own);
}

bool sf_candidates_are_whole(const sf_candidates *self, const sf_team *team)
{
    int64_t dropped = self->slabs_left < 0;
    sf_team_sum(team, &dropped, 1);
    return dropped == 0;
}

const sf_candidate_chunk *sf_candidates_of(const sf_candidates *self, size_t thread, size_t column)
{
    return self->stores[thread].chunks[column];
}
