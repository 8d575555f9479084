/* Sets of integers, such as the finished blocks of a pass. */
#ifndef SF_CORE_RANGES_H
#define SF_CORE_RANGES_H

#include <stddef.h>
#include <stdint.h>

/* From `begin` up to, but without, `end`. */
typedef struct {
    int64_t begin, end;
} sf_range;

/* Starts as {0}. The items are in order, and neither empty nor touching. */
typedef struct {
    sf_range *items;
    size_t count;
} sf_ranges;

void sf_ranges_add(sf_ranges *set, sf_range range);
void sf_ranges_clear(sf_ranges *set);
int64_t sf_ranges_size(const sf_ranges *set);

/* The members of `range` that are not in `set`. */
sf_ranges sf_ranges_complement(const sf_ranges *set, sf_range range);

/* The members of `range` that are in `set`. */
sf_ranges sf_ranges_within(const sf_ranges *set, sf_range range);

/* Adds to `into` part `index` of `parts` nearly equal, consecutive parts of `set`. */
void sf_ranges_add_share(sf_ranges *into, const sf_ranges *set, size_t parts, size_t index);

#endif
