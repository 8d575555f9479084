/* Quickselect and quicksort, with no branch that depends on a key: groups are short, and a branch
 * that cannot be foreseen would cost more than all else. An item is so many `words`. */
#include "quantiles/grouped/order.h"

#include <stdbool.h>

#include "core/bits.h"

/* So many items are sorted by counting. */
enum { FEW = 8, MOST_WORDS = 2 };

/* The items from `begin` up to `end`. */
typedef struct {
    size_t begin, end;
} span;

/* Each item goes to the place that is the number of those before it in order. */
static inline void sort_few(uint64_t *items, size_t count, size_t words)
{
    uint64_t copy[FEW * MOST_WORDS] = {0};
    for (size_t i = 0; i < count * words; i++) copy[i] = items[i];
    for (size_t i = 0; i < count; i++) {
        size_t place = 0;
        for (size_t j = 0; j < count; j++) place += copy[j * words] < copy[i * words] + (j < i);
        memcpy(items + place * words, copy + i * words, words * sizeof *items);
    }
}

/* Moves the items whose keys are below `bound` to the front, and returns how many they are. */
static inline size_t partition(uint64_t *items, size_t count, size_t words, uint64_t bound)
{
    size_t below = 0;
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = items[i * words];
        for (size_t w = 0; w < words; w++) {
            const uint64_t own = items[i * words + w];
            items[i * words + w] = items[below * words + w];
            items[below * words + w] = own;
        }
        below += key < bound;
    }
    return below;
}

/* The median of three keys, from places that no order of the rows is likely to suit badly. */
static inline uint64_t choose_pivot(const uint64_t *items, size_t count, size_t words)
{
    const size_t third = count / 3, offset = (size_t)((sf_mix(count) >> 32) * third >> 32);
    const uint64_t a = items[offset * words], b = items[(offset + third) * words],
                   c = items[(offset + 2 * third) * words];
    const uint64_t low = a < b ? a : b, high = a < b ? b : a, capped = c < high ? c : high;
    return capped > low ? capped : low;
}

/* Splits some items around a pivot, and returns the part between the two sides, which is in order.
 * That part is empty unless the pivot is the least key, and then holds all its ties. */
static inline span split(uint64_t *items, span part, size_t words)
{
    uint64_t *first = items + part.begin * words;
    const size_t count = part.end - part.begin;
    const uint64_t pivot = choose_pivot(first, count, words);
    const size_t below = partition(first, count, words, pivot);
    if (below > 0) return (span){part.begin + below, part.begin + below};
    /* The greatest word is no number's key, and the bound after it would wrap. */
    const size_t ties = pivot < UINT64_MAX ? partition(first, count, words, pivot + 1) : count;
    return (span){part.begin, part.begin + ties};
}

/* The side with fewer places is left to a call, and the other to the loop, so the calls stay
 * shallow. */
static void select_within(uint64_t *keys, span part, size_t *places, size_t count)
{
    while (count > 0 && part.end - part.begin > FEW) {
        const span middle = split(keys, part, 1);
        const size_t left = partition(places, count, 1, middle.begin);
        const size_t past = middle.end > middle.begin
                                ? left + partition(places + left, count - left, 1, middle.end)
                                : left;
        const bool goes_left = left > count - past;
        if (left > 0 && past < count && goes_left)
            select_within(keys, (span){middle.end, part.end}, places + past, count - past);
        else if (left > 0 && past < count)
            select_within(keys, (span){part.begin, middle.begin}, places, left);
        part = (span){goes_left ? part.begin : middle.end, goes_left ? middle.begin : part.end};
        places += goes_left ? 0 : past;
        count = goes_left ? left : count - past;
    }
    if (count > 0) sort_few(keys + part.begin, part.end - part.begin, 1);
}

void sf_select_keys(uint64_t *keys, size_t count, size_t *places, size_t place_count)
{
    select_within(keys, (span){0, count}, places, place_count);
}

void sf_sort_key_pairs(uint64_t *pairs, size_t count)
{
    while (count > FEW) {
        const span middle = split(pairs, (span){0, count}, 2);
        const size_t after = count - middle.end;
        if (middle.begin < after) {
            sf_sort_key_pairs(pairs, middle.begin);
            pairs += 2 * middle.end;
            count = after;
        } else {
            sf_sort_key_pairs(pairs + 2 * middle.end, after);
            count = middle.begin;
        }
    }
    sort_few(pairs, count, 2);
}
