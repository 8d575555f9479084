/* Numbers as integers in a common unit, so that their sums do not depend on the order. */
#ifndef SF_CORE_FIXED_POINT_H
#define SF_CORE_FIXED_POINT_H

#include <math.h>

#include "core/wide.h"

/* The power of two that brings numbers whose magnitudes add up to `mass` to integers whose every
 * sum fits 64 bits, however many they are.
 *
 * Scaling by the sum, not by the largest term, leaves a typical row 61 − log₂(rows) bits. The two
 * bits to spare cover the rounding of the sum and of the terms. */
static inline double sf_fixed_point_scale(sf_wide mass)
{
    enum { BITS = 61, LEAST_EXPONENT = -800 };
    const int exponent = sf_wide_exponent(mass);
    return ldexp(1, BITS - (exponent > LEAST_EXPONENT ? exponent : LEAST_EXPONENT));
}

/* Never 0, so that no row is rounded away. */
static inline int64_t sf_fixed_point_weight(double weight, double scale)
{
    const double scaled = weight * scale;
    return (int64_t)(scaled > 1 ? scaled : 1);
}

#endif
