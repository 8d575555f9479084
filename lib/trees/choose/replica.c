#include "trees/choose/replica.h"

#include <stdlib.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "search/proposals.h"

/* With so many cells a rank spends little of a round in waiting for others. A row's gradients cost
 * as much as so many cells. */
enum { AMPLE_CELLS = 1 << 24, ROW_CELLS = 16 };

size_t sf_replica_team_count(const sf_context *context, const sf_tree_settings *settings,
                             double rows, size_t outputs, size_t ranks)
{
    const double cells =
        rows * (double)(context->table->schema.feature_count + ROW_CELLS * outputs);
    const size_t most = sf_min(ranks, sf_search_wave_size(&settings->search));
    return (size_t)fmax(fmin((double)ranks * AMPLE_CELLS / cells, (double)most), 1);
}

typedef struct {
    sf_shard shard; /* its pointers only tell which arrays follow */
    sf_use use;
} heading;

enum { ARRAYS = 7 };

/* The places of a shard's pointers, and the sizes of their arrays, which keep the next aligned. */
typedef struct {
    void *pointers[ARRAYS];
    size_t bytes[ARRAYS];
} array_list;

static array_list arrays_of(sf_shard *shard, const sf_binning *binning)
{
    const size_t doubles = shard->count * sizeof(double), numbers = shard->count * sizeof(uint16_t);
    return (array_list){{&shard->columns, &shard->targets, &shard->weights, &shard->offsets,
                         &shard->draws, &shard->parts, &shard->places},
                        {sf_binning_width(binning) * shard->stride + SF_LABEL_RUN, doubles, doubles,
                         doubles, numbers, numbers, numbers}};
}

static void *pointer_at(const void *place)
{
    void *pointer;
    memcpy(&pointer, place, sizeof pointer);
    return pointer;
}

static void pack(heading head, const sf_binning *binning, sf_buffer *buffer)
{
    sf_buffer_put(buffer, &head, sizeof head);
    const array_list arrays = arrays_of(&head.shard, binning);
    for (size_t a = 0; a < ARRAYS; a++) {
        if (!pointer_at(arrays.pointers[a])) continue;
        sf_buffer_put(buffer, pointer_at(arrays.pointers[a]), arrays.bytes[a]);
        sf_buffer_put(buffer, &(double){0}, -arrays.bytes[a] % sizeof(double));
    }
}

/* Adds the shard at `next`, whose arrays stay there, and returns the place after it. */
static char *unpack(char *next, sf_shards *shards)
{
    heading head;
    memcpy(&head, next, sizeof head);
    next += sizeof head;
    const array_list arrays = arrays_of(&head.shard, &shards->model->binning);
    for (size_t a = 0; a < ARRAYS; a++) {
        if (!pointer_at(arrays.pointers[a])) continue;
        memcpy(arrays.pointers[a], &next, sizeof next);
        next += sf_round_up(arrays.bytes[a], sizeof(double));
    }
    head.shard.margins = NULL;
    sf_shards_add(shards, head.use, head.shard);
    return next;
}

/* Neighbouring ranks form a team. */
static size_t first_rank_of(size_t index, size_t teams, size_t ranks)
{
    return (index * ranks + teams - 1) / teams;
}

/* This rank's shards for one `member` of a team of `size`. They are dealt out in turn. */
static void pack_share(const sf_shards *shards, size_t member, size_t size, sf_buffer *buffer)
{
    const sf_use uses = shards->folds ? SF_HELD_OUT : SF_USE_COUNT;
    for (sf_use use = SF_TRAINING; use < uses; use++)
        for (size_t s = 0; s < shards->lists[use].count; s++)
            if ((s + shards->context->team->rank) % size == member)
                pack((heading){shards->lists[use].items[s], use}, &shards->model->binning, buffer);
}

/* Collective. */
static char *exchange(const sf_shards *shards, size_t teams, size_t *bytes)
{
    const sf_team *all = shards->context->team;
    size_t *starts = sf_alloc(all->size + 1, sizeof *starts);
    sf_buffer buffer = {0};
    for (size_t index = 0; index < teams; index++) {
        const size_t first = first_rank_of(index, teams, all->size),
                     end = first_rank_of(index + 1, teams, all->size);
        for (size_t rank = first; rank < end; rank++) {
            pack_share(shards, rank - first, end - first, &buffer);
            starts[rank + 1] = buffer.size;
        }
    }
    char *received = sf_team_exchange(all, buffer.data, 1, starts, bytes);
    free(buffer.data);
    free(starts);
    return received;
}

sf_replica *sf_replica_create(const sf_shards *shards, size_t teams)
{
    const sf_team *all = shards->context->team;
    sf_replica *self = sf_alloc(1, sizeof *self);
    self->index = all->rank * teams / all->size;
    self->team = sf_team_split(all, self->index);
    self->context = *shards->context;
    self->context.team = &self->team;
    self->shards = sf_shards_create(&self->context, shards->model, shards->folds);
    size_t bytes;
    self->memory = exchange(shards, teams, &bytes);
    for (char *next = self->memory; next < self->memory + bytes;) next = unpack(next, self->shards);
    sf_shards_seal(self->shards);
    return self;
}

void sf_replica_destroy(sf_replica *replica)
{
    if (!replica) return;
    sf_shards_destroy(replica->shards);
    sf_team_disband(&replica->team);
    free(replica->memory);
    free(replica);
}
