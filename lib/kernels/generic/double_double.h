/* Arithmetic with about 100 bits, and no branches. fma is rounded correctly everywhere. */
#ifndef SF_KERNELS_GENERIC_DOUBLE_DOUBLE_H
#define SF_KERNELS_GENERIC_DOUBLE_DOUBLE_H

#include "kernels/generic/lanes.h"

SF_SPECIALISED sf_double_double dd_of(double high, double low)
{
    return (sf_double_double){high, low};
}

/* Knuth's exact sum. */
SF_SPECIALISED sf_double_double two_sum(double a, double b)
{
    const double sum = a + b, moved = sum - a;
    return dd_of(sum, (a - (sum - moved)) + (b - moved));
}

/* Dekker's, for |a| ≥ |b|. */
SF_SPECIALISED sf_double_double fast_two_sum(double a, double b)
{
    const double sum = a + b;
    return dd_of(sum, (a - sum) + b);
}

SF_SPECIALISED sf_double_double two_product(double a, double b)
{
    const double product = a * b;
    return dd_of(product, fma(a, b, -product));
}

SF_SPECIALISED sf_double_double dd_add(sf_double_double a, sf_double_double b)
{
    const sf_double_double sum = two_sum(a.high, b.high);
    return fast_two_sum(sum.high, sum.low + (a.low + b.low));
}

SF_SPECIALISED sf_double_double dd_minus(sf_double_double a, sf_double_double b)
{
    return dd_add(a, dd_of(-b.high, -b.low));
}

SF_SPECIALISED sf_double_double dd_multiply(sf_double_double a, sf_double_double b)
{
    const sf_double_double product = two_product(a.high, b.high);
    return dd_of(product.high, product.low + (a.high * b.low + a.low * b.high));
}

SF_SPECIALISED sf_double_double dd_divide(sf_double_double a, sf_double_double b)
{
    const double quotient = a.high / b.high;
    const double rest = fma(-quotient, b.high, a.high) + (a.low - quotient * b.low);
    return dd_of(quotient, rest / b.high);
}

/* For a factor that is ± a power of two. */
SF_SPECIALISED sf_double_double dd_scale(sf_double_double a, double factor)
{
    return dd_of(a.high * factor, a.low * factor);
}

SF_SPECIALISED sf_double_double dd_select(bool first, sf_double_double a, sf_double_double b)
{
    return dd_of(first ? a.high : b.high, first ? a.low : b.low);
}

SF_SPECIALISED double dd_value(sf_double_double a)
{
    return a.high + a.low;
}

#endif
