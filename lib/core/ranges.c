#include "core/ranges.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

static int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

void sf_ranges_add(sf_ranges *set, sf_range range)
{
    if (range.begin >= range.end) return;
    /* From the back, since ranges mostly come in order. It replaces those from first to last. */
    size_t last = set->count;
    while (last > 0 && set->items[last - 1].begin > range.end) last--;
    size_t first = last;
    for (; first > 0 && set->items[first - 1].end >= range.begin; first--) {
        range.begin = lesser(range.begin, set->items[first - 1].begin);
        range.end = greater(range.end, set->items[first - 1].end);
    }
    if (first == last) set->items = sf_resize(set->items, set->count + 1, sizeof range);
    memmove(&set->items[first + 1], &set->items[last], (set->count - last) * sizeof range);
    set->items[first] = range;
    set->count = set->count + 1 - (last - first);
}

void sf_ranges_clear(sf_ranges *set)
{
    free(set->items);
    *set = (sf_ranges){0};
}

int64_t sf_ranges_size(const sf_ranges *set)
{
    int64_t size = 0;
    for (size_t i = 0; i < set->count; i++) size += set->items[i].end - set->items[i].begin;
    return size;
}

sf_ranges sf_ranges_complement(const sf_ranges *set, sf_range range)
{
    sf_ranges gaps = {0};
    for (size_t i = 0; i < set->count; i++) {
        sf_ranges_add(&gaps, (sf_range){range.begin, lesser(set->items[i].begin, range.end)});
        range.begin = greater(range.begin, set->items[i].end);
    }
    sf_ranges_add(&gaps, range);
    return gaps;
}

sf_ranges sf_ranges_within(const sf_ranges *set, sf_range range)
{
    sf_ranges common = {0};
    for (size_t i = 0; i < set->count; i++)
        sf_ranges_add(&common, (sf_range){greater(set->items[i].begin, range.begin),
                                          lesser(set->items[i].end, range.end)});
    return common;
}

void sf_ranges_add_share(sf_ranges *into, const sf_ranges *set, size_t parts, size_t index)
{
    /* Positions are counted along the set, from the start of the current item. */
    const int64_t size = sf_ranges_size(set), count = (int64_t)parts;
    int64_t from = (size * (int64_t)index + count - 1) / count;
    int64_t to = (size * (int64_t)(index + 1) + count - 1) / count;
    for (size_t i = 0; i < set->count; i++) {
        const sf_range item = set->items[i];
        const int64_t length = item.end - item.begin;
        sf_ranges_add(into,
                      (sf_range){item.begin + greater(from, 0), item.begin + lesser(to, length)});
        from -= length;
        to -= length;
    }
}
