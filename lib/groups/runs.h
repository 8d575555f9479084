/* Sorted rows repeat a key, and the rows of a grid go through their keys in one order again and
 * again. Such a run needs only its first key to be sought. Not collective. */
#ifndef SF_GROUPS_RUNS_H
#define SF_GROUPS_RUNS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Keys of 8 bytes, which are compared by their bits. */
typedef struct {
    const void *keys;
    size_t count;
} sf_key_list;

/* Whether to go on, once so many runs have covered so many keys. */
static inline bool sf_key_runs_pay(size_t runs, size_t keys)
{
    return runs <= 2 + keys / 16;
}

/* The first of `sought` has the number numbers[0]. This numbers the keys after it that repeat it,
 * or else those that go on as `known` does from that place. Returns the length of the run. */
size_t sf_key_run_follow(sf_key_list known, sf_key_list sought, uint32_t *numbers);

#endif
