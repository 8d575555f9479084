#include "rows/memo.h"

#include <stdlib.h>

/* Slots are small, and so many that a search seldom takes a second step. */
enum { SLOTS_PER_ENTRY = 16, FEWEST_SLOTS = 1024, LEAST_TRIAL = 8192 };

static void place_entry(sf_memo *memo, size_t number)
{
    size_t place = memo->entries[number].key.hash;
    while (memo->slots[place & (memo->slot_count - 1)]) place++;
    memo->slots[place & (memo->slot_count - 1)] = (uint16_t)(number + 1);
}

static void double_slots(sf_memo *memo)
{
    free(memo->slots);
    memo->slot_count = sf_max(2 * memo->slot_count, FEWEST_SLOTS);
    memo->slots = sf_alloc(memo->slot_count, sizeof *memo->slots);
    for (size_t number = 0; number < memo->count; number++) place_entry(memo, number);
}

void sf_memo_add(sf_memo *memo, const char *cell, size_t length, double value, uint64_t digest)
{
    if (memo->count == memo->most) {
        memo->misses++;
        return;
    }
    if (SLOTS_PER_ENTRY * memo->count >= memo->slot_count) double_slots(memo);
    memo->entries = sf_grow(memo->entries, memo->count, sizeof *memo->entries);
    memo->entries[memo->count] = (sf_memo_entry){sf_memo_key_of(cell, length), value, digest};
    place_entry(memo, memo->count++);
}

bool sf_memo_pays(sf_memo *memo, size_t count)
{
    if (memo->count < memo->most) return true;
    if (memo->lookups >= LEAST_TRIAL && 2 * memo->misses > memo->lookups) return false;
    memo->lookups += count;
    return true;
}

void sf_memo_clear(sf_memo *memo)
{
    free(memo->entries);
    free(memo->slots);
    *memo = (sf_memo){.most = memo->most};
}
