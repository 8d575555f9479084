/* exp and log from +, −, × and ÷ alone, so that they give the same bits on every CPU and C library.
 * They have no branches, so loops over them vectorise. Both are within 2 ulp. Also compiled as
 * OpenCL C. */
#ifndef SF_CORE_ELEMENTARY_H
#define SF_CORE_ELEMENTARY_H

#include <math.h>

#include "core/bits.h"

/* ln 2 in two parts; a product of the first with an exponent is exact. */
#define SF_LN2_HIGH 0x1.62e42feep-1
#define SF_LN2_LOW 0x1.a39ef35793c76p-33

/* exp(r) − 1 − r for |r| ≤ ½·ln 2. */
static inline double sf_exp_tail(double r)
{
    const double r2 = r * r, r4 = r2 * r2;
    /* Taylor's series, in independent groups that keep the dependency chain short. */
    const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const double high =
        (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
    return r2 * (low + r4 * (middle + r4 * high));
}

/* The argument is clamped to ±708, so the result is always a normal number. */
static inline double sf_exp(double x)
{
    x = x < -708 ? -708 : x;
    x = x > 708 ? 708 : x;
    /* Adding 1.5·2⁵² rounds to an integer k and leaves it in the low bits. */
    const double shifted = x * M_LOG2E + 0x1.8p52, k = shifted - 0x1.8p52;
    const double r = (x - k * SF_LN2_HIGH) - k * SF_LN2_LOW;
    const double series = 1 + (r + sf_exp_tail(r));
    return series * sf_double_of((sf_bits_of(shifted) + 1023) << 52);
}

/* log(1 + f) for √½ ≤ 1 + f ≤ √2, by the series of 2·artanh(s) in s = f / (2 + f). */
static inline double sf_log1p_small(double f)
{
    const double s = f / (2 + f), z = s * s, z2 = z * z, z4 = z2 * z2;
    const double low = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9));
    const double middle = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17));
    const double high = 2.0 / 19 + z * (2.0 / 21);
    return f - s * (f - z * (low + z4 * (middle + z4 * high)));
}

/* log(1 + x) for 0 ≤ x ≤ 1. */
static inline double sf_log1p_unit(double x)
{
    const double halved = x > M_SQRT2 - 1 ? 1 : 0;
    return sf_log1p_small((x - halved) * (1 - 0.5 * halved)) + halved * M_LN2;
}

/* Splits a positive normal number into 2^k·m with √½ ≤ m < √2, and returns m. */
static inline double sf_split_near_one(double x, double *k)
{
    const uint64_t biased = (sf_bits_of(x) + (sf_bits_of(1) - sf_bits_of(M_SQRT1_2))) >> 52;
    *k = sf_double_of(sf_bits_of(0x1p52) | biased) - (0x1p52 + 1023);
    return sf_double_of(sf_bits_of(x) - ((biased - 1023) << 52));
}

/* For positive normal numbers. */
static inline double sf_logarithm(double x)
{
    double k;
    const double m = sf_split_near_one(x, &k);
    return k * SF_LN2_HIGH + (sf_log1p_small(m - 1) + k * SF_LN2_LOW);
}

/* 1 / (1 + exp(−x)), without cancellation on either side. */
static inline double sf_sigmoid(double x)
{
    const double tail = sf_exp(-fabs(x));
    return (x < 0 ? tail : 1) / (1 + tail);
}

#endif
