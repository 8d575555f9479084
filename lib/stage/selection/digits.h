/* Exact sums of weights, as a few plain integers.
 *
 * A weight is cut into digits so short that those of all rows add up without a carry. Sums then
 * merge like counts, in any order. Whole weights usually take one digit, and fractions two.
 * Nothing here is collective. */
#ifndef SF_STAGE_SELECTION_DIGITS_H
#define SF_STAGE_SELECTION_DIGITS_H

#include <stddef.h>

#include <stdbool.h>

#include "core/bits.h"
#include "core/wide.h"

/* For weights from 1e-30 to 1e30, and 2⁴⁰ rows. */
enum { SF_MAX_DIGITS = 16 };

/* Digit k of `count` stands for 2^(lowest + k·bits). Even all digits of a sum add up within 2⁶³. */
typedef struct {
    int64_t count, bits, lowest;
} sf_digits;

/* A positive weight, as odd·2^exponent. */
typedef struct {
    uint64_t odd;
    int64_t exponent;
} sf_binary;

static inline sf_binary sf_binary_of(double weight)
{
    const uint64_t bits = sf_bits_of(weight), leading = UINT64_C(1) << 52;
    const uint64_t mantissa = (bits & (leading - 1)) | leading;
    const int zeros = __builtin_ctzll(mantissa);
    return (sf_binary){mantissa >> zeros, (int64_t)(bits >> 52) - 1075 + zeros};
}

/* Widens two maxima, at first 0, to the highest and lowest bits of the weights that are above 0. */
void sf_digits_survey(uint64_t span[2], const double *weights, size_t count);

/* The digits for `rows` such weights. */
sf_digits sf_digits_for(const uint64_t span[2], int64_t rows);

/* Whether a survey of weights within the limits could have found `span`. */
bool sf_digits_suffice(const uint64_t span[2], int64_t rows);

/* Bits of a weight that the survey did not see are dropped. */
static inline void sf_digits_add(sf_digits digits, int64_t *sum, double weight)
{
    const sf_binary binary = sf_binary_of(weight);
    const uint64_t mask = (UINT64_C(1) << digits.bits) - 1;
    int64_t shift = binary.exponent - digits.lowest;
    for (int64_t k = 0; k < digits.count && shift > -64; k++, shift -= digits.bits)
        if (shift < digits.bits)
            sum[k] += (int64_t)((shift < 0 ? binary.odd >> -shift : binary.odd << shift) & mask);
}

sf_wide sf_digits_value(sf_digits digits, const int64_t *sum);

#endif
