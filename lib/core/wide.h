/* Numbers of some 600 bits with no limit on the exponent, for the few steps that turn sums of
 * powers into centred results, where nearly all leading digits cancel. Finite values only. */
#ifndef SF_CORE_WIDE_H
#define SF_CORE_WIDE_H

#include <stdint.h>

#include "core/bits.h"

enum { SF_WIDE_DIGITS = 20, SF_DIGIT_BITS = 32 };

/* Σ digit[i]·2^(32·(top − i)), with signed digits and digit[0] ≠ 0. {0} is zero. */
typedef struct {
    int32_t digit[SF_WIDE_DIGITS];
    int count, top;
} sf_wide;

/* A double cut at the digits' boundaries: part[i] weighs 2^(32·(top − i)). Each part has the sign
 * of the value and is below 2³². The first is 0 only in a subnormal number or zero. */
typedef struct {
    int64_t part[3];
    int top;
} sf_parts;

/* Of value·2^exponent. */
static inline sf_parts sf_parts_of(double value, int exponent)
{
    const uint64_t bits = sf_bits_of(value);
    const int biased = (int)(bits >> 52 & 0x7ff);
    const uint64_t mantissa = (bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(biased > 0) << 52;
    const int lowest_bit = (biased > 0 ? biased : 1) - 1075 + exponent;
    const int shift = lowest_bit & (SF_DIGIT_BITS - 1),
              lowest = (lowest_bit - shift) / SF_DIGIT_BITS;

    const int64_t sign = bits >> 63 ? -1 : 1;
    const uint64_t upper = mantissa >> (SF_DIGIT_BITS - shift);
    const int64_t low = sign * (int64_t)(mantissa << shift & UINT32_MAX);
    const int64_t middle = sign * (int64_t)(upper & UINT32_MAX);
    const int64_t high = sign * (int64_t)(upper >> SF_DIGIT_BITS);
    return high ? (sf_parts){{high, middle, low}, lowest + 2}
                : (sf_parts){{middle, low, 0}, lowest + 1};
}

sf_wide sf_wide_scaled(double value, int exponent);

sf_wide sf_wide_of(double value);
sf_wide sf_wide_of_integer(int64_t value);

/* Σ parts[i]·2^(32·(top − i)), for at most 2·SF_WIDE_DIGITS parts of any size. */
sf_wide sf_wide_of_parts(const int64_t *parts, int count, int top);

sf_wide sf_wide_add(sf_wide a, sf_wide b);
sf_wide sf_wide_subtract(sf_wide a, sf_wide b);
sf_wide sf_wide_multiply(sf_wide a, sf_wide b);

/* sum += a·b, in little more than the time of either step. */
void sf_wide_add_product(sf_wide *sum, const sf_wide *a, const sf_wide *b);

/* These round to a double once, at the end, so no step overflows. Dividing by zero gives NaN. */
double sf_wide_value(sf_wide a);
double sf_wide_ratio(sf_wide a, sf_wide b);
double sf_wide_root_ratio(sf_wide a, sf_wide b); /* √(a / b) */

/* The e with 2^(e−1) ≤ |a| < 2^e after rounding; 0 for zero. */
int sf_wide_exponent(sf_wide a);

#endif
