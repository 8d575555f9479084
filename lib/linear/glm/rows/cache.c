#include "linear/glm/rows/cache.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/arena.h"
#include "core/memory.h"

typedef struct {
    sf_arena arena;
    sf_glm_batch **batches;
    size_t count;
} lane;

struct sf_batch_cache {
    const sf_team *team;
    atomic_llong room;      /* bytes */
    lane *lanes;            /* [threads] */
    sf_glm_batch ***blocks; /* once it is sealed: where each begins in its lane */
    size_t block_count;
};

sf_batch_cache *sf_batch_cache_create(const sf_team *team, double budget)
{
    sf_batch_cache *cache = sf_alloc(1, sizeof *cache);
    cache->team = team;
    cache->room = (long long)fmin(budget, 0x1p60) - (long long)team->threads * SF_ARENA_SLACK;
    cache->lanes = sf_alloc(team->threads, sizeof(lane));
    return cache;
}

void sf_batch_cache_destroy(sf_batch_cache *cache)
{
    if (!cache) return;
    for (size_t thread = 0; thread < cache->team->threads; thread++) {
        sf_arena_clear(&cache->lanes[thread].arena);
        free(cache->lanes[thread].batches);
    }
    free(cache->lanes);
    free(cache->blocks);
    free(cache);
}

void *sf_batch_cache_add(sf_batch_cache *cache, size_t thread, size_t bytes)
{
    if (atomic_fetch_sub(&cache->room, (long long)bytes) < (long long)bytes) return NULL;
    lane *own = &cache->lanes[thread];
    own->batches = sf_grow(own->batches, own->count, sizeof(sf_glm_batch *));
    return own->batches[own->count++] = sf_arena_alloc(&own->arena, bytes, 1);
}

sf_cache_outcome sf_batch_cache_seal(sf_batch_cache *cache, int64_t blocks)
{
    for (const lane *each = cache->lanes; each < cache->lanes + cache->team->threads; each++) {
        for (size_t i = 0; i < each->count; i++) {
            if (!each->batches[i]->opens_block) continue;
            cache->blocks = sf_grow(cache->blocks, cache->block_count, sizeof *cache->blocks);
            cache->blocks[cache->block_count++] = each->batches + i;
        }
    }
    int64_t totals[] = {atomic_load(&cache->room) < 0, (int64_t)cache->block_count};
    sf_team_sum(cache->team, totals, SF_COUNT(totals));
    return totals[0] > 0         ? SF_CACHE_IS_TOO_SMALL
           : totals[1] == blocks ? SF_CACHE_IS_WHOLE
                                 : SF_CACHE_HAS_GAPS;
}

static void replay_block(sf_glm_batch *const *batches, sf_batch_visitor visitor, size_t thread)
{
    do visitor.fold(visitor.context, *batches, thread);
    while (!(*batches++)->closes_block);
}

void sf_batch_cache_replay(const sf_batch_cache *cache, sf_batch_visitor visitor)
{
    const size_t threads = cache->team->threads;
    const size_t step = visitor.flush ? threads : sf_max(cache->block_count, 1);
    uint64_t slices = (cache->block_count + step - 1) / step;
    if (visitor.flush) sf_team_max(cache->team, &slices, 1);
    for (size_t first = 0; first < slices * step; first += step) {
        const size_t end = sf_min(first + step, cache->block_count);
#pragma omp parallel for num_threads(threads) schedule(dynamic) if (end > first + 1)
        for (size_t b = first; b < end; b++)
            replay_block(cache->blocks[b], visitor, (size_t)omp_get_thread_num());
        if (visitor.flush) visitor.flush(visitor.context);
    }
}
