/* From features to a slab's lanes and slots, and from the sums of those back to features. */
#include "trees/cpu/slabs.h"

#include <string.h>

#include "core/memory.h"

void sf_slab_count_unusual(const sf_slab *slab, const sf_shard *shard, uint8_t *restrict unusual)
{
    const size_t count = shard->count;
    memset(unusual, 0, count);
    for (const sf_slab_member *member = slab->members; member < slab->members + slab->width;
         member++) {
        if (member->storage != SF_IN_SLOTS) continue;
        const uint8_t *bins = sf_shard_column(shard, member->feature), usual = member->usual;
        for (size_t r = 0; r < count; r++) unusual[r] = (uint8_t)(unusual[r] + (bins[r] != usual));
    }
}

static size_t list_bytes(const sf_slab *slab, const sf_shard *shard)
{
    if (!slab->slots) return 0;
    uint8_t unusual[SF_MAX_BLOCK_ROWS];
    sf_slab_count_unusual(slab, shard, unusual);
    size_t bytes = 0;
    for (size_t r = 0; r < shard->count; r++)
        bytes += sf_overflow_list_bytes(slab->slots, unusual[r]);
    return bytes;
}

/* So many rows at a time, so that those being filled stay in cache. */
enum { RUN = 256 };

static void fill_lanes(const sf_slab *slab, const sf_shard *shard, size_t first, size_t count,
                       uint8_t *rows)
{
    const size_t row_bytes = slab->row_bytes;
    memset(rows, 0, count * row_bytes);
    for (size_t i = 0; i < slab->width; i++) {
        const sf_slab_member member = slab->members[i];
        const uint8_t *bins = sf_shard_column(shard, member.feature) + first;
        uint8_t *lane = rows + member.lane;
        if (member.storage == SF_OWN_LANE)
            for (size_t r = 0; r < count; r++) lane[r * row_bytes] = bins[r];
        if (member.storage == SF_SHARED_LANE)
            for (size_t r = 0; r < count; r++)
                lane[r * row_bytes] += (uint8_t)((bins[r] - member.lowest) * member.place);
    }
}

/* Returns the place of the next. */
static uint8_t *put_slot(uint8_t *place, size_t value)
{
    const uint16_t slot = (uint16_t)value;
    memcpy(place, &slot, sizeof slot);
    return place + sizeof slot;
}

/* Returns where a row's unusual bins go. Spare slots name many waste bins, since updates of one
 * would wait for each other. */
static uint8_t *open_slots(const sf_slab *slab, size_t r, size_t unusual, uint8_t *slots,
                           uint8_t **lists)
{
    uint8_t *next = slots, *list = *lists;
    for (size_t k = 0; k < slab->slots; k++)
        next = put_slot(next, SF_FIRST_WASTE_BIN + (r * slab->slots + k) % (SF_MAX_BINS - 1));
    if (unusual <= slab->slots) return slots;
    const size_t distance = (size_t)(list - slots);
    put_slot(put_slot(slots, SF_SLOT_ESCAPE + (distance >> 16)), distance);
    *lists += sf_overflow_list_bytes(slab->slots, unusual);
    return put_slot(list, unusual);
}

static void fill_slots(const sf_slab *slab, const sf_shard *shard, size_t first, size_t count,
                       const uint8_t *unusual, uint8_t *rows, uint8_t **lists)
{
    uint8_t *next[RUN];
    for (size_t r = 0; r < count; r++)
        next[r] = open_slots(slab, r, unusual[r], rows + r * slab->row_bytes + slab->lanes, lists);
    for (size_t i = 0; i < slab->width; i++) {
        const sf_slab_member member = slab->members[i];
        const uint8_t *bins = sf_shard_column(shard, member.feature) + first;
        const size_t offset = slab->bin_offsets[member.feature - slab->first];
        for (size_t r = 0; member.storage == SF_IN_SLOTS && r < count; r++)
            if (bins[r] != member.usual) next[r] = put_slot(next[r], offset + bins[r]);
    }
}

uint8_t *sf_slabs_encode(const sf_slabs *slabs, const sf_shard *shard, sf_arena *arena)
{
    const sf_slab *end = slabs->items + slabs->count;
    const size_t first_list = slabs->row_bytes * sf_bin_stride(shard->count);
    size_t bytes = first_list;
    for (const sf_slab *slab = slabs->items; slab < end; slab++) bytes += list_bytes(slab, shard);
    uint8_t *all = sf_arena_alloc(arena, bytes, 1), *lists = all + first_list;
    for (const sf_slab *slab = slabs->items; slab < end; slab++) {
        uint8_t unusual[SF_MAX_BLOCK_ROWS];
        sf_slab_count_unusual(slab, shard, unusual);
        for (size_t first = 0; first < shard->count; first += RUN) {
            const size_t count = sf_min(shard->count - first, RUN);
            uint8_t *rows = all + sf_slab_rows(slab, shard) + first * slab->row_bytes;
            fill_lanes(slab, shard, first, count, rows);
            if (slab->slots) fill_slots(slab, shard, first, count, unusual + first, rows, &lists);
        }
    }
    return all;
}

#define FOR_EACH_SIZE static inline __attribute__((always_inline))

/* Adds `count` bins to one. Words wrap, so a part of a sum need not fit. */
FOR_EACH_SIZE void add_up(const uint64_t *restrict bins, size_t count, size_t words,
                          uint64_t *restrict sum)
{
    for (size_t bin = 0; bin < count; bin++)
        for (size_t w = 0; w < words; w++) sum[w] += bins[bin * words + w];
}

/* Takes the last member out of a lane, and leaves the sums by the others alone. */
FOR_EACH_SIZE void take_member(const sf_slab_member *member, uint64_t *lane, size_t words,
                               uint64_t *restrict histogram)
{
    const size_t place = member->place, radix = member->radix;
    histogram += member->lowest * words;
    if (place == 1) {
        memcpy(histogram, lane, radix * words * sizeof *lane);
        return;
    }
    add_up(lane, place, words, histogram);
    for (size_t digit = 1; digit < radix; digit++) {
        uint64_t *restrict part = lane + digit * place * words, sum[SF_JOINT_BINS] = {0};
        for (size_t i = 0; i < place * words; i += words) {
            for (size_t w = 0; w < words; w++) {
                sum[w] += part[i + w];
                lane[i + w] += part[i + w];
            }
        }
        memcpy(histogram + digit * words, sum, words * sizeof *sum);
    }
}

/* The usual bin has the rows that no slot names. */
FOR_EACH_SIZE void fill_usual_bin(const sf_slab_member *member, const uint64_t *total, size_t words,
                                  uint64_t *histogram)
{
    uint64_t unusual[SF_JOINT_BINS] = {0};
    add_up(histogram, member->lowest + member->radix, words, unusual);
    for (size_t w = 0; w < words; w++) histogram[member->usual * words + w] = total[w] - unusual[w];
}

FOR_EACH_SIZE void unfold(const sf_slab *slab, uint64_t *bins, size_t words)
{
    uint64_t *total = bins + SF_TOTAL_BIN * words;
    size_t used[SF_SLAB_WIDTH] = {0};
    for (size_t i = slab->width; i-- > 0;) {
        const sf_slab_member *member = &slab->members[i];
        uint64_t *histogram = bins + slab->bin_offsets[member->feature - slab->first] * words;
        if (member->storage == SF_IN_SLOTS) fill_usual_bin(member, total, words, histogram);
        if (member->storage != SF_SHARED_LANE) continue;
        take_member(member, bins + member->lane * SF_BIN_STRIDE * words, words, histogram);
        used[member->lane] = sf_max(used[member->lane], member->place * member->radix);
    }
    for (size_t lane = 0; lane < slab->lanes; lane++)
        if (used[lane])
            memset(bins + lane * SF_BIN_STRIDE * words, 0, used[lane] * words * sizeof *bins);
    memset(total, 0, words * sizeof *total);
}

void sf_slab_unfold(const sf_slab *slab, uint64_t *bins, sf_bin_form form)
{
    switch (form) {
    case SF_PACKED_BINS: unfold(slab, bins, SF_PACKED_BINS); break;
    case SF_WIDE_BINS: unfold(slab, bins, SF_WIDE_BINS); break;
    case SF_JOINT_BINS: unfold(slab, bins, SF_JOINT_BINS); break;
    }
}
