/* Sums that give the same bits in any order and any grouping: binned sums, after Demmel and Nguyen,
 * in integers.
 *
 * Each term is cut at fixed multiples of 32 bits, and each piece is added to the 64-bit bin of its
 * weight. A sum keeps only its `bins` highest bins. Nothing carries between bins, so dropping a bin
 * early or late comes to the same. It keeps at least 32·(bins − 1) bits below the top bit of its
 * largest term, and holds 2³¹ terms. */
#ifndef SF_CORE_SUMS_H
#define SF_CORE_SUMS_H

#include <stdbool.h>
#include <stddef.h>

#include "core/wide.h"

/* `words` is [count][1 + bins]: the weight of the highest bin, then the bins. Zeros are empty sums.
 * Checkpoints store it as it is. */
typedef struct {
    size_t count, bins;
    int64_t *words;
} sf_sums;

sf_sums sf_sums_create(size_t count, size_t bins);
void sf_sums_free(sf_sums *sums);
void sf_sums_reset(sf_sums *sums);
size_t sf_sums_word_count(const sf_sums *sums);

/* Whether stored words could be sums, with room for more terms. */
bool sf_sums_are_sound(const sf_sums *sums);

/* `value` is finite. */
void sf_sums_add(sf_sums *sums, size_t index, double value);
void sf_sums_add_wide(sf_sums *sums, size_t index, sf_wide value);

/* Adds one of `values`, [count], to each sum. The sums have four bins. */
void sf_sums_add_each(sf_sums *sums, const double *values);

/* Adds a·b without rounding it. */
void sf_sums_add_product(sf_sums *sums, size_t index, double a, double b);

/* Adds each of `from` to its twin. */
void sf_sums_merge(sf_sums *into, const sf_sums *from);
void sf_sums_merge_one(sf_sums *into, size_t index, const sf_sums *from, size_t from_index);

/* For merging by a reduction: sums raised to a common top add bin by bin. */
int64_t sf_sums_top(const sf_sums *sums, size_t index);
void sf_sums_raise(sf_sums *sums, size_t index, int64_t top);

/* A sum is the integer that its bins spell, times 2 to this power. */
int sf_sums_last_exponent(const sf_sums *sums, size_t index);

sf_wide sf_sums_get(const sf_sums *sums, size_t index);

#endif
