#include "model/score_sketch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/sort.h"

/* Each target has room for an equal part of all buckets, within bounds. Results depend on these. */
enum { ALL_BUCKETS = 1 << 16, MOST_BUCKETS = 1 << 13, FEWEST_BUCKETS = 1 << 10 };

/* Then no more than two buckets are left. */
enum { MOST_DROPPED_BITS = 62 };

typedef struct {
    uint64_t greatest; /* the bits of a score, which are in the order of the scores */
    int64_t count;
} bucket;

/* Starts as {0}. */
typedef struct {
    bucket *slots; /* [2·room], open-addressed; null until it has a score */
    size_t count, dropped_bits;
} bucket_table;

struct sf_score_sketch {
    size_t targets, threads, room;
    bucket_table *total, *lanes; /* [targets], and [threads][targets] */
};

static size_t room_for(size_t targets)
{
    size_t room = MOST_BUCKETS;
    while (room > FEWEST_BUCKETS && room * targets > ALL_BUCKETS) room /= 2;
    return room;
}

sf_score_sketch *sf_score_sketch_create_choices(size_t choices, size_t targets, size_t threads)
{
    const sf_score_sketch sketch = {choices * targets, threads, room_for(targets),
                                    sf_alloc(choices * targets, sizeof(bucket_table)),
                                    sf_alloc(threads * choices * targets, sizeof(bucket_table))};
    return sf_copy(&sketch, 1, sizeof sketch);
}

sf_score_sketch *sf_score_sketch_create(size_t targets, size_t threads)
{
    return sf_score_sketch_create_choices(1, targets, threads);
}

static void clear(bucket_table *tables, size_t count)
{
    for (size_t i = 0; i < count; i++) free(tables[i].slots);
    memset(tables, 0, count * sizeof *tables);
}

void sf_score_sketch_choose(sf_score_sketch *sketch, size_t targets, const size_t *chosen)
{
    for (size_t t = 0; t < targets; t++) {
        const bucket_table first = sketch->total[t];
        sketch->total[t] = sketch->total[chosen[t] * targets + t];
        sketch->total[chosen[t] * targets + t] = first;
    }
    clear(sketch->total + targets, sketch->targets - targets);
    clear(sketch->lanes, sketch->threads * sketch->targets);
    sketch->targets = targets;
}

void sf_score_sketch_destroy(sf_score_sketch *sketch)
{
    if (!sketch) return;
    clear(sketch->total, sketch->targets);
    clear(sketch->lanes, sketch->threads * sketch->targets);
    free(sketch->total);
    free(sketch->lanes);
    free(sketch);
}

/* Beside the lanes are the total, and the copies that merging and saving make. */
double sf_score_sketch_bytes(size_t targets, size_t threads)
{
    return (double)((threads + 2) * targets * 2 * room_for(targets) * sizeof(bucket));
}

static inline void place(bucket_table *table, size_t room, bucket item)
{
    if (!table->slots) table->slots = sf_alloc(2 * room, sizeof *table->slots);
    const uint64_t prefix = item.greatest >> table->dropped_bits;
    for (size_t slot = sf_mix(prefix);; slot++) {
        bucket *known = &table->slots[slot & (2 * room - 1)];
        if (known->count > 0 && known->greatest >> table->dropped_bits != prefix) continue;
        table->count += known->count == 0;
        *known = (bucket){sf_max(known->greatest, item.greatest), known->count + item.count};
        return;
    }
}

static void drop_bits(bucket_table *table, size_t room, size_t dropped_bits)
{
    bucket *old = table->slots;
    *table = (bucket_table){.dropped_bits = dropped_bits};
    for (size_t slot = 0; old && slot < 2 * room; slot++)
        if (old[slot].count > 0) place(table, room, old[slot]);
    free(old);
}

/* Lists the buckets in order, for the caller to free. */
static bucket *list_buckets(const bucket_table *table, size_t room)
{
    bucket *list = sf_alloc(2 * table->count, sizeof *list);
    for (size_t slot = 0, next = 0; table->slots && slot < 2 * room; slot++)
        if (table->slots[slot].count > 0)
            list[next++] = (bucket){sf_key_of(sf_double_of(table->slots[slot].greatest)),
                                    table->slots[slot].count};
    sf_sort_by_key((uint64_t *)list, (uint64_t *)(list + table->count), table->count, 2);
    for (size_t i = 0; i < table->count; i++)
        list[i].greatest = sf_bits_of(sf_value_of(list[i].greatest));
    return list;
}

/* Drops the fewest further bits that unite two buckets. */
static void coarsen(bucket_table *table, size_t room)
{
    bucket *list = list_buckets(table, room);
    uint64_t nearest = UINT64_MAX;
    for (size_t i = 1; i < table->count; i++)
        nearest = sf_min(nearest, list[i].greatest ^ list[i - 1].greatest);
    free(list);
    drop_bits(table, room, (size_t)(64 - __builtin_clzll(nearest)));
}

static inline void add(bucket_table *table, size_t room, bucket item)
{
    place(table, room, item);
    if (table->count > room) coarsen(table, room);
}

void sf_score_sketch_add(sf_score_sketch *sketch, size_t thread, size_t target, double score)
{
    add(&sketch->lanes[thread * sketch->targets + target], sketch->room,
        (bucket){sf_bits_of(isnan(score) ? INFINITY : fabs(score)), 1});
}

/* Adds the `count` places of another table. */
static void absorb(bucket_table *table, size_t room, const bucket *items, size_t count,
                   size_t dropped_bits)
{
    if (dropped_bits > table->dropped_bits) drop_bits(table, room, dropped_bits);
    for (size_t i = 0; items && i < count; i++)
        if (items[i].count > 0) add(table, room, items[i]);
}

/* The first lane. Each target's buckets follow one that holds their dropped bits and their count.
 */
static void *pack_lane(void *state, size_t *bytes)
{
    const sf_score_sketch *sketch = state;
    size_t count = sketch->targets;
    for (size_t t = 0; t < sketch->targets; t++) count += sketch->lanes[t].count;
    bucket *packed = sf_alloc(count, sizeof *packed), *next = packed;
    for (const bucket_table *own = sketch->lanes; own < sketch->lanes + sketch->targets; own++) {
        *next++ = (bucket){own->dropped_bits, (int64_t)own->count};
        for (size_t slot = 0; own->slots && slot < 2 * sketch->room; slot++)
            if (own->slots[slot].count > 0) *next++ = own->slots[slot];
    }
    *bytes = count * sizeof *packed;
    return packed;
}

static void unpack(const sf_score_sketch *sketch, bucket_table *tables, const bucket *packed)
{
    for (size_t t = 0; t < sketch->targets; t++, packed += 1 + packed->count)
        absorb(&tables[t], sketch->room, packed + 1, (size_t)packed->count, packed->greatest);
}

static void absorb_lane(void *state, const void *data, size_t bytes)
{
    (void)bytes;
    const sf_score_sketch *sketch = state;
    unpack(sketch, sketch->lanes, data);
}

void sf_score_sketch_merge(sf_score_sketch *sketch, const sf_team *team)
{
    const size_t count = sketch->threads * sketch->targets;
    for (size_t i = sketch->targets; i < count; i++)
        absorb(&sketch->lanes[i % sketch->targets], sketch->room, sketch->lanes[i].slots,
               2 * sketch->room, sketch->lanes[i].dropped_bits);
    size_t bytes;
    bucket *merged = sf_team_merge(team, sketch, (sf_merger){pack_lane, absorb_lane}, &bytes);
    clear(sketch->lanes, count);
    unpack(sketch, sketch->total, merged);
    free(merged);
}

void sf_score_sketch_save(const sf_score_sketch *sketch, sf_record *group)
{
    const size_t targets = sketch->targets;
    int64_t *starts = sf_record_integers(group, "starts", targets + 1);
    int64_t *dropped = sf_record_integers(group, "dropped_bits", targets);
    for (size_t t = 0; t < targets; t++) {
        starts[t + 1] = starts[t] + (int64_t)sketch->total[t].count;
        dropped[t] = (int64_t)sketch->total[t].dropped_bits;
    }
    const size_t count = (size_t)starts[targets];
    double *scores = sf_record_doubles(group, "scores", count);
    int64_t *counts = sf_record_integers(group, "counts", count);
    for (size_t t = 0; t < targets; t++) {
        bucket *list = list_buckets(&sketch->total[t], sketch->room);
        for (size_t i = 0; i < sketch->total[t].count; i++) {
            *scores++ = sf_double_of(list[i].greatest);
            *counts++ = list[i].count;
        }
        free(list);
    }
}

sf_status sf_score_sketch_restore(sf_score_sketch *sketch, const sf_record *group, sf_error *error)
{
    const sf_record *scores = sf_record_get(group, "scores", SF_DOUBLES, SF_ANY_COUNT, error);
    if (!scores) return error->status;
    const sf_record *counts = sf_record_get(group, "counts", SF_INTEGERS, scores->count, error);
    const sf_record *dropped =
        sf_record_get(group, "dropped_bits", SF_INTEGERS, sketch->targets, error);
    const int64_t *starts =
        sf_record_starts(group, "starts", sketch->targets, scores->count, error);
    for (size_t t = 0; counts && dropped && starts && t < sketch->targets; t++) {
        if ((uint64_t)dropped->integers[t] > MOST_DROPPED_BITS)
            return sf_record_reject("dropped_bits", error);
        absorb(&sketch->total[t], sketch->room, NULL, 0, (size_t)dropped->integers[t]);
        int64_t most = INT64_MAX / 2;
        for (int64_t i = starts[t]; i < starts[t + 1]; i++) {
            const bucket item = {sf_bits_of(fabs(scores->doubles[i])), counts->integers[i]};
            if (!(scores->doubles[i] >= 0) || item.count < 1 || item.count > most)
                return sf_record_reject("scores", error);
            most -= item.count;
            add(&sketch->total[t], sketch->room, item);
        }
    }
    return error->status;
}

int64_t sf_score_sketch_count(const sf_score_sketch *sketch, size_t target)
{
    const bucket *slots = sketch->total[target].slots;
    int64_t count = 0;
    for (size_t slot = 0; slots && slot < 2 * sketch->room; slot++) count += slots[slot].count;
    return count;
}

double sf_score_sketch_at(const sf_score_sketch *sketch, size_t target, int64_t rank)
{
    bucket *list = list_buckets(&sketch->total[target], sketch->room);
    size_t i = 0;
    for (; rank > list[i].count; i++) rank -= list[i].count;
    const double score = sf_double_of(list[i].greatest);
    free(list);
    return score;
}
