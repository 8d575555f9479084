#include "linear/absorb/levels.h"

#include <stdlib.h>

#include "core/memory.h"

/* A summary's counts: rows that are dropped for each reason, and then a tally for each shared
 * level.
 */
typedef enum { SINGLETON, ALL_ZERO, KEPT } verdict;
enum { FIRST_TALLY = KEPT, ROWS = 0, POSITIVE, TALLY_WORDS };

typedef struct {
    const sf_effect_rows *rows;
    bool drops_zeros;
    uint8_t *verdicts; /* [shared] from the last round */
    sf_summary counts;
    int64_t *level_rows;
} pruner;

static verdict judge(const pruner *self, const int64_t tally[TALLY_WORDS])
{
    if (tally[ROWS] == 1) return SINGLETON;
    return self->drops_zeros && tally[ROWS] > 0 && tally[POSITIVE] == 0 ? ALL_ZERO : KEPT;
}

static void prune_run(const pruner *self, size_t run, int64_t *counts)
{
    const sf_effect_rows *rows = self->rows;
    const size_t first = rows->runs[run], end = rows->runs[run + 1], others = rows->others;
    int64_t tally[TALLY_WORDS] = {0};
    for (size_t r = first; r < end; r++) {
        for (size_t s = 0; s < others && rows->weights[r] != 0; s++) {
            const verdict found = self->verdicts[rows->levels[r * others + s]];
            if (found == KEPT) continue;
            counts[found]++;
            rows->weights[r] = 0;
        }
        tally[ROWS] += rows->weights[r] != 0;
        tally[POSITIVE] += rows->weights[r] != 0 && rows->targets[r] > 0;
    }
    const verdict found = judge(self, tally);
    self->level_rows[rows->first_level + run] = found == KEPT ? tally[ROWS] : 0;
    if (found != KEPT) counts[found] += tally[ROWS];
    for (size_t r = first; r < end; r++) {
        if (found != KEPT) rows->weights[r] = 0;
        for (size_t s = 0; s < others && rows->weights[r] != 0; s++) {
            int64_t *own =
                counts + FIRST_TALLY + (size_t)rows->levels[r * others + s] * TALLY_WORDS;
            own[ROWS]++;
            own[POSITIVE] += rows->targets[r] > 0;
        }
    }
}

/* An sf_chunk_visit. */
static void prune_chunk(void *context, const sf_chunk *chunk)
{
    const pruner *self = context;
    for (size_t run = chunk->first_run; run < chunk->end_run; run++)
        prune_run(self, run, self->counts.lanes[chunk->thread].counts);
}

/* Returns whether some shared level is still to be dropped. */
static bool prune_once(pruner *self, sf_pruning *outcome)
{
    sf_summary_reset(&self->counts);
    sf_effect_rows_visit(self->rows, prune_chunk, self);
    sf_summary_merge(&self->counts, self->rows->context->team);
    const int64_t *counts = self->counts.total.counts;
    outcome->singletons += counts[SINGLETON];
    outcome->zeros += counts[ALL_ZERO];
    bool has_more = false;
    for (size_t level = 0; level < self->rows->sets.shared; level++) {
        const int64_t *tally = counts + FIRST_TALLY + level * TALLY_WORDS;
        self->level_rows[level] = tally[ROWS];
        self->verdicts[level] = (uint8_t)judge(self, tally);
        has_more |= self->verdicts[level] != KEPT;
    }
    return has_more;
}

sf_pruning sf_prune_levels(const sf_effect_rows *rows, bool drops_zeros)
{
    const sf_team *team = rows->context->team;
    const sf_effect_sets *sets = &rows->sets;
    const sf_summary_shape shape = {.counts = FIRST_TALLY + sets->shared * TALLY_WORDS};
    sf_pruning outcome = {.rows = sf_alloc(sets->total, sizeof(int64_t))};
    pruner self = {rows, drops_zeros, sf_alloc(sets->shared, 1),
                   sf_summary_create(shape, team->threads), outcome.rows};
    memset(self.verdicts, KEPT, sets->shared);
    while (prune_once(&self, &outcome)) continue;
    sf_summary_free(&self.counts);
    free(self.verdicts);

    sf_team_sum(team, outcome.rows + sets->shared, sets->total - sets->shared);
    for (size_t level = sets->shared; level < sets->total; level++)
        outcome.used += outcome.rows[level];
    for (size_t s = 0; s < sets->count; s++)
        for (size_t i = 0; i < sets->sizes[s]; i++)
            outcome.levels[s] += outcome.rows[sets->starts[s] + i] > 0;
    return outcome;
}

/* The summary counts the runs that have several clusters, and has the extremes of the clusters of
 * each shared level. */
typedef struct {
    const sf_effect_rows *rows;
    size_t set, way;
    sf_summary summary;
} nesting;

/* An sf_chunk_visit. */
static void note_clusters(void *context, const sf_chunk *chunk)
{
    const nesting *self = context;
    const sf_effect_rows *rows = self->rows;
    const sf_groups *groups = rows->cluster_keys->groups;
    const sf_tally *lane = &self->summary.lanes[chunk->thread];
    const bool is_lead = self->set == rows->sets.lead;
    const size_t place = self->set - (self->set > rows->sets.lead);
    for (size_t run = chunk->first_run; run < chunk->end_run; run++) {
        uint64_t own[2] = {0};
        for (size_t r = rows->runs[run]; r < rows->runs[run + 1]; r++) {
            if (rows->weights[r] == 0) continue;
            uint64_t *extremes =
                is_lead ? own : lane->maxima + 2 * (size_t)rows->levels[r * rows->others + place];
            sf_extremes_note(extremes,
                             groups->codes[rows->clusters[r] * groups->key_count + self->way]);
        }
        *lane->counts += sf_extremes_greatest(own) > sf_extremes_least(own);
    }
}

static bool is_nested_in(const sf_effect_rows *rows, size_t set, size_t way)
{
    const sf_team *team = rows->context->team;
    const sf_summary_shape shape = {.counts = 1,
                                    .maxima = set == rows->sets.lead ? 0 : 2 * rows->sets.shared};
    nesting self = {rows, set, way, sf_summary_create(shape, team->threads)};
    sf_effect_rows_visit(rows, note_clusters, &self);
    sf_summary_merge(&self.summary, team);
    const sf_tally *total = &self.summary.total;
    bool is_nested = *total->counts == 0;
    for (size_t i = 0; is_nested && i < shape.maxima; i += 2)
        is_nested = sf_extremes_greatest(total->maxima + i) <= sf_extremes_least(total->maxima + i);
    sf_summary_free(&self.summary);
    return is_nested;
}

bool sf_set_is_nested(const sf_effect_rows *rows, size_t set)
{
    const sf_key_set *clusters = rows->cluster_keys;
    for (size_t way = 0; clusters && way < clusters->groups->key_count; way++)
        if (rows->keys[set].first == clusters->first + way || is_nested_in(rows, set, way))
            return true;
    return false;
}
