/* Order statistics of keys (see sf_key_of) that lie in memory. Not collective. */
#ifndef SF_QUANTILES_GROUPED_ORDER_H
#define SF_QUANTILES_GROUPED_ORDER_H

#include <stddef.h>
#include <stdint.h>

/* Reorders the keys so that each of `places` has the key that sorting would put there. Reorders the
 * places too. */
void sf_select_keys(uint64_t *keys, size_t count, size_t *places, size_t place_count);

/* The second word of a pair goes with the first, which is its key. */
void sf_sort_key_pairs(uint64_t *pairs, size_t count);

#endif
