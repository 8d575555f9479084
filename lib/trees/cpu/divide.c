/* How the CPU back end divides the rows of nodes. Deep in a tree, nearly every row's bin is in a
 * cache line of its own, so the lines of the next column are fetched while one is in use. */
#include "trees/cpu/cpu.h"

#include <stdlib.h>

#include "core/memory.h"

enum { CACHE_LINE = 64 };

/* The divisions by one feature, in one shard. */
typedef struct {
    size_t shard;
    const sf_division *first, *end;
} piece;

typedef struct {
    const sf_cpu *cpu;
    const sf_division *first, *end; /* by feature, so that a column is fetched once */
    size_t runs;                    /* of shards */
} batch;

static int compare_features(const void *a, const void *b)
{
    const size_t x = ((const sf_division *)a)->feature, y = ((const sf_division *)b)->feature;
    return (x > y) - (x < y);
}

static piece piece_at(const batch *self, size_t shard, const sf_division *first)
{
    const sf_division *end = first + 1;
    while (end < self->end && end->feature == first->feature) end++;
    return (piece){shard, first, end};
}

static piece next_piece(const batch *self, piece own)
{
    return own.end < self->end ? piece_at(self, own.shard, own.end)
                               : piece_at(self, own.shard + 1, self->first);
}

static sf_span *span_of(const sf_cpu *self, const sf_division *division, size_t shard)
{
    return &sf_cpu_spans(self, division->slot)[shard];
}

static void prefetch_entries(const sf_cpu *self, piece own)
{
    for (const sf_division *division = own.first; division < own.end; division++)
        sf_cpu_prefetch_span(&self->states[own.shard], *span_of(self, division, own.shard));
}

static void prefetch_bins(const sf_cpu *self, piece own)
{
    const sf_shard *shard = &self->training[own.shard];
    const uint8_t *column = sf_shard_column(shard, own.first->feature);
    size_t count = 0;
    for (const sf_division *division = own.first; division < own.end; division++)
        count += sf_span_rows(*span_of(self, division, own.shard));
    if (count * CACHE_LINE >= shard->count) {
        for (size_t r = 0; r < shard->count; r += CACHE_LINE) sf_cpu_prefetch(column + r);
        return;
    }
    const sf_entry *entries = self->states[own.shard].entries;
    for (const sf_division *division = own.first; division < own.end; division++) {
        const sf_span rows = *span_of(self, division, own.shard);
        for (size_t i = rows.begin; i < rows.end; i++)
            sf_cpu_prefetch(column + sf_entry_index(entries[i]));
    }
}

static void divide_piece(const sf_cpu *self, piece own, sf_entry *spares)
{
    const uint8_t *column = sf_shard_column(&self->training[own.shard], own.first->feature);
    for (const sf_division *division = own.first; division < own.end; division++) {
        sf_span *left = span_of(self, division, own.shard);
        const size_t kept =
            self->kernels->partition(column, &division->goes_left, sf_span_rows(*left),
                                     self->states[own.shard].entries + left->begin, spares);
        const uint16_t middle = (uint16_t)(left->begin + kept);
        sf_cpu_spans(self, division->right_slot)[own.shard] = (sf_span){middle, left->end};
        left->end = middle;
    }
}

/* It looks no further than its run, since other threads may be writing there. */
static void divide_run(void *context, size_t run, size_t thread)
{
    const batch *self = context;
    const sf_cpu *cpu = self->cpu;
    const size_t first = run * cpu->shard_count / self->runs,
                 end = (run + 1) * cpu->shard_count / self->runs;
    sf_entry *spares = cpu->scratches[thread]->spares;
    for (piece own = piece_at(self, first, self->first), next = next_piece(self, own);
         own.shard < end;) {
        const piece later = next_piece(self, next);
        if (later.shard < end) prefetch_entries(cpu, later);
        if (next.shard < end) prefetch_bins(cpu, next);
        divide_piece(cpu, own, spares);
        own = next;
        next = later;
    }
}

size_t sf_cpu_slot_rows(const sf_cpu *self, size_t slot)
{
    const sf_span *spans = sf_cpu_spans(self, slot);
    size_t rows = 0;
    for (size_t s = 0; s < self->shard_count; s++) rows += sf_span_rows(spans[s]);
    return rows;
}

void sf_cpu_divide(sf_backend *backend, const sf_division *divisions, size_t count,
                   int64_t *left_excess)
{
    enum { RUNS_PER_THREAD = 16 };
    const sf_cpu *self = (sf_cpu *)backend;
    sf_division *sorted = sf_copy(divisions, count, sizeof *divisions);
    qsort(sorted, count, sizeof *sorted, compare_features);
    const size_t runs = sf_min(self->shard_count, RUNS_PER_THREAD * self->threads);
    sf_schedule_evenly(self->schedule, runs, divide_run,
                       &(batch){self, sorted, sorted + count, runs});
    free(sorted);
    for (size_t i = 0; i < count; i++)
        left_excess[i] = (int64_t)sf_cpu_slot_rows(self, divisions[i].slot) -
                         (int64_t)sf_cpu_slot_rows(self, divisions[i].right_slot);
}
