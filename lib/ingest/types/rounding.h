/* The double that is nearest to digits·10^exponent, by one multiplication with a power of ten that
 * is cut to 64 bits, as in Lemire's "Number parsing at a gigabyte per second". */
#ifndef SF_INGEST_TYPES_ROUNDING_H
#define SF_INGEST_TYPES_ROUNDING_H

#include <string.h>

#include "kernels/csv_types.h"

__extension__ typedef unsigned __int128 sf_product;

/* The power is at least significand·2^exponent, and less than one unit of the significand more. */
typedef struct {
    uint64_t significand; /* its top bit is set */
    int64_t exponent;
} sf_power_of_ten;

/* To be indexed by an exponent from SF_LOWEST_EXPONENT to SF_HIGHEST_EXPONENT. */
const sf_power_of_ten *sf_powers_of_ten(void);

/* Returns false for the one number in 500 that is so near halfway between two doubles that the cut
 * could decide. The limits of the exponent keep the result finite and normal. */
static inline bool sf_round_decimal(uint64_t digits, sf_power_of_ten power, bool negative,
                                    double *value)
{
    enum { FRACTION_BITS = 52, BIAS = 1023, SPARE_BITS = 11, HALF = 1 << (SPARE_BITS - 1) };
    const int zeros = __builtin_clzll(digits | 1);
    const uint64_t high = (uint64_t)((sf_product)(digits << zeros) * power.significand >> 64);
    const uint64_t short_by = ~high >> 63, top = high << short_by;

    /* The true product exceeds `top` by less than 2 units, or 4 after the shift. A carry out of the
     * significand goes on into the exponent, as it should. */
    const uint64_t significand = (top >> SPARE_BITS) + (top / HALF & 1);
    const uint64_t biased = (uint64_t)(power.exponent + 127 - zeros + BIAS - 1) - short_by;
    uint64_t bits = digits ? (biased << FRACTION_BITS) + significand : 0;
    bits |= (uint64_t)negative << 63;
    memcpy(value, &bits, sizeof bits);
    return (HALF - top) % (UINT64_C(1) << SPARE_BITS) > 4;
}

#endif
