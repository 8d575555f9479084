#ifndef SF_KERNELS_GENERIC_DIGEST_H
#define SF_KERNELS_GENERIC_DIGEST_H

#include <math.h>

#include "core/bits.h"
#include "kernels/kernels.h"

static inline void generic_row_keys(uint64_t first, size_t count, uint64_t *keys)
{
    for (size_t r = 0; r < count; r++) keys[r] = sf_random(0, first + r);
}

/* The NH hash of UMAC, plus the word itself so that a zero factor hides no change. */
static inline uint64_t digest_of_cell(double value, uint64_t key)
{
    const uint64_t word = sf_bits_of(isnan(value) ? NAN : value) ^ key;
    return (word & UINT32_MAX) * (word >> 32) + (word << 32 | word >> 32);
}

static inline uint64_t generic_digest(const double *values, const uint64_t *keys, size_t count)
{
    uint64_t sum = 0;
    for (size_t r = 0; r < count; r++) sum += digest_of_cell(values[r], keys[r]);
    return sum;
}

#endif
