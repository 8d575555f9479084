/* A rank's batches in memory, so that later passes need not read them. It holds the very batches
 * that a reading makes, in the same blocks, so sums have the same bits either way. */
#ifndef SF_LINEAR_GLM_ROWS_CACHE_H
#define SF_LINEAR_GLM_ROWS_CACHE_H

#include "linear/glm/rows/batch.h"

typedef struct sf_batch_cache sf_batch_cache;

/* Not collective. It takes at most `budget` bytes. */
sf_batch_cache *sf_batch_cache_create(const sf_team *team, double budget);
void sf_batch_cache_destroy(sf_batch_cache *cache); /* accepts null */

/* Not collective; threads may call it at once. Memory for the thread's next batch, in which the
 * caller builds it. Null once the budget is spent. */
void *sf_batch_cache_add(sf_batch_cache *cache, size_t thread, size_t bytes);

typedef enum {
    SF_CACHE_IS_WHOLE,
    SF_CACHE_HAS_GAPS, /* an earlier attempt folded a part of the pass */
    SF_CACHE_IS_TOO_SMALL
} sf_cache_outcome;

/* Collective. After a pass over `blocks` blocks on all ranks together. */
sf_cache_outcome sf_batch_cache_seal(sf_batch_cache *cache, int64_t blocks);

typedef struct {
    void (*fold)(void *context, const sf_glm_batch *batch, size_t thread);
    void (*flush)(void *context); /* collective, optional: after a block for each thread */
    void *context;
} sf_batch_visitor;

/* Collective. A pass over a whole cache. One thread sees a block's batches, in order. */
void sf_batch_cache_replay(const sf_batch_cache *cache, sf_batch_visitor visitor);

#endif
