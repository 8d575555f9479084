/* Exponentials, logarithms and powers of any double, within 1 ulp and without branches. They give
 * the same bits on every CPU. Special values are as in C, except that NaN always gives NaN. */
#ifndef SF_KERNELS_GENERIC_POWERS_H
#define SF_KERNELS_GENERIC_POWERS_H

#include "core/elementary.h"
#include "kernels/generic/double_double.h"

/* Adding this rounds to an integer, and leaves that in the low bits. */
#define SF_ROUNDER 0x1.8p52

/* 2^k for k + SF_ROUNDER. */
SF_SPECIALISED double power_of_two(double shifted)
{
    return sf_double_of((sf_bits_of(shifted) + 1023) << 52);
}

/* exp(x + low), where `low` is tiny. */
SF_SPECIALISED double exponential(double x, double low)
{
    x = x < -750 ? -750 : x;
    x = x > 750 ? 750 : x;
    const double k = (x * M_LOG2E + SF_ROUNDER) - SF_ROUNDER;
    const sf_double_double r = fast_two_sum(x - k * SF_LN2_HIGH, low - k * SF_LN2_LOW);
    const sf_double_double head = fast_two_sum(1, r.high);
    const double series = head.high + ((head.low + r.low * head.high) + sf_exp_tail(r.high));
    /* Two factors reach the subnormal numbers and infinity. */
    const double half = 0.5 * k + SF_ROUNDER, rest = k - (half - SF_ROUNDER) + SF_ROUNDER;
    return series * power_of_two(half) * power_of_two(rest);
}

/* To about 65 bits, which a power needs, for 0 < x < ∞. It sums 2·artanh((m − 1) / (m + 1)). */
SF_SPECIALISED sf_double_double long_logarithm(double x)
{
    double k;
    const double f = sf_split_near_one(x * (x < DBL_MIN ? 0x1p54 : 1), &k) - 1;
    k -= x < DBL_MIN ? 54 : 0;
    const sf_double_double s = dd_divide(dd_of(f, 0), fast_two_sum(2, f));
    const sf_double_double square = dd_multiply(s, s);
    const double z = square.high, z2 = z * z, z4 = z2 * z2;
    const double low = (2.0 / 7 + z * (2.0 / 9)) + z2 * (2.0 / 11 + z * (2.0 / 13));
    const double middle = (2.0 / 15 + z * (2.0 / 17)) + z2 * (2.0 / 19 + z * (2.0 / 21));
    const double high = 2.0 / 23 + z * (2.0 / 25);
    const double tail = z * (low + z4 * (middle + z4 * high));
    /* The small constants are what rounding takes from 2/5 and from 2/3. */
    const sf_double_double fifths = fast_two_sum(2.0 / 5, tail - 0x1.999999999999ap-56);
    const sf_double_double thirds =
        dd_add(dd_of(2.0 / 3, 0x1.5555555555555p-55), dd_multiply(square, fifths));
    const sf_double_double series =
        dd_add(dd_scale(s, 2), dd_multiply(dd_multiply(s, square), thirds));
    return dd_add(dd_of(k * SF_LN2_HIGH, k * SF_LN2_LOW), series);
}

/* `usual` where x is positive and finite. */
SF_SPECIALISED double logarithm_or_limit(double x, double usual)
{
    const double not_positive = x == 0 ? -INFINITY : NAN, positive = x > DBL_MAX ? x : usual;
    return x > 0 ? positive : not_positive;
}

SF_SPECIALISED double natural_logarithm(double x)
{
    return logarithm_or_limit(x, long_logarithm(x).high);
}

SF_SPECIALISED double decimal_logarithm(double x)
{
    const sf_double_double log10_e = {M_LOG10E, 0x1.95355baaafad3p-57};
    return logarithm_or_limit(x, dd_value(dd_multiply(long_logarithm(x), log10_e)));
}

SF_SPECIALISED double logarithm_of_one_plus(double x)
{
    const sf_double_double sum = two_sum(1, x), head = long_logarithm(sum.high);
    const double usual = logarithm_or_limit(sum.high, head.high + (head.low + sum.low / sum.high));
    return fabs(x) < 0x1p-30 ? x - 0.5 * x * x : usual;
}

SF_SPECIALISED double power(double x, double y)
{
    const double size = fabs(x);
    /* Beyond this every power is 0, 1 or ∞, and every exponent is even. */
    double exponent = y < -0x1p70 ? -0x1p70 : y;
    exponent = exponent > 0x1p70 ? 0x1p70 : exponent;
    const sf_double_double product = dd_multiply(long_logarithm(size), dd_of(exponent, 0));
    double result = exponential(product.high, fabs(product.high) < 750 ? product.low : 0);

    const double at_zero = y < 0 ? INFINITY : 0, at_infinity = y < 0 ? 0 : INFINITY;
    const double fraction = 0.5 * exponent - floor(0.5 * exponent);
    const double of_negative = floor(exponent) == exponent ? result : NAN;
    result = x < 0 ? of_negative : result;
    result = size == 0 ? at_zero : result;
    result = size > DBL_MAX ? at_infinity : result;
    const double odd_sign = floor(exponent) == exponent ? copysign(1, x) : 1;
    result *= fraction == 0.5 ? odd_sign : 1;
    /* These are rounded correctly, and are what a constant exponent is compiled to. */
    result = y == 2 ? x * x : result;
    result = y == 0.5 ? sqrt(x) : result;
    result = y == 0 ? 1 : result;
    return isunordered(x, y) ? NAN : result;
}

SF_SPECIALISED double hypotenuse(double x, double y)
{
    const double size = fabs(x) + fabs(y);
    double scale = size > 0x1p400 ? 0x1p-600 : 1;
    scale = size < 0x1p-400 ? 0x1p700 : scale;
    const double a = x * scale, b = y * scale;
    const sf_double_double sum = dd_add(two_product(a, a), two_product(b, b));
    const double root = sqrt(sum.high);
    const double refined = root + (fma(-root, root, sum.high) + sum.low) / (2 * root);
    /* Only 0, ∞ and NaN make that NaN. */
    return isnan(refined) ? size : refined / scale;
}

#endif
