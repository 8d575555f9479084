/* Trigonometry of any double, within 1 ulp, and with the same bits on every CPU. Only
 * reduce_huge_angle has branches. */
#ifndef SF_KERNELS_GENERIC_TRIGONOMETRY_H
#define SF_KERNELS_GENERIC_TRIGONOMETRY_H

#include "kernels/generic/powers.h"

#define SF_HUGE_ANGLE 0x1p20
#define SF_HALF_PI dd_of(M_PI_2, 0x1.1a62633145c07p-54)

/* The angle quadrant·π/2 + rest, where the quadrant is from −2 to 2 and |rest| ≤ π/4. */
typedef struct {
    double quadrant;
    sf_double_double rest;
} reduced_angle;

/* Cody and Waite's method, for |x| < SF_HUGE_ANGLE. The first three parts of π/2 have 33 bits, so
 * their products with k are exact. */
SF_SPECIALISED reduced_angle reduce_angle(double x)
{
    const double k = (x * M_2_PI + SF_ROUNDER) - SF_ROUNDER;
    const sf_double_double first = two_sum(x - k * 0x1.921fb544p0, -k * 0x1.0b4611a6p-34);
    const sf_double_double second = two_sum(first.high, -k * 0x1.3198a2ep-69);
    const double low = (first.low + second.low) - k * 0x1.b839a252049c1p-104;
    const double turns = (0.25 * k + SF_ROUNDER) - SF_ROUNDER;
    return (reduced_angle){k - 4 * turns, fast_two_sum(second.high, low)};
}

/* The 64 bits of 2/π that follow the first `skipped` after the point, for skipped ≥ −64. */
static inline uint64_t bits_of_two_over_pi(int skipped)
{
    static const uint64_t words[] = {0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0,
                                     0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
                                     0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
                                     0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
                                     0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
                                     0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea,
                                     0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab, 0xf0cfbc209af4361d};
    const int word = (skipped + 64) / 64, shift = (skipped + 64) % 64;
    return words[word] << shift | (shift ? words[word + 1] >> (64 - shift) : 0);
}

/* Payne and Hanek's method, for the other finite x. Earlier bits of 2/π give only whole turns. */
static inline reduced_angle reduce_huge_angle(double x)
{
    int exponent;
    const __uint128_t mantissa = (uint64_t)ldexp(frexp(fabs(x), &exponent), DBL_MANT_DIG);
    const int skipped = exponent - DBL_MANT_DIG - 2;
    /* In units of 2⁻¹²⁸ turns. */
    const __uint128_t angle = (mantissa * bits_of_two_over_pi(skipped) << 64) +
                              mantissa * bits_of_two_over_pi(skipped + 64) +
                              (mantissa * bits_of_two_over_pi(skipped + 128) >> 64);
    const __int128_t rest = (__int128_t)(angle << 2) / 4;
    const __int128_t quadrant = (__int128_t)(angle - (__uint128_t)rest) >> 126;
    const double high = (double)rest, low = (double)(rest - (__int128_t)high);
    const double sign = copysign(1, x);
    const sf_double_double radians =
        dd_multiply(dd_scale(dd_of(high, low), sign * 0x1p-126), SF_HALF_PI);
    return (reduced_angle){sign * (double)quadrant, fast_two_sum(radians.high, radians.low)};
}

/* Taylor's series for |r| ≤ π/4. */
SF_SPECIALISED sf_double_double sine_series(sf_double_double r)
{
    const sf_double_double square = dd_multiply(r, r);
    const double z = square.high, z2 = z * z;
    const double low = (1.0 / 120 - z * (1.0 / 5040)) + z2 * (1.0 / 362880 - z * (1.0 / 39916800));
    const double high =
        (1.0 / 6227020800 - z * (1.0 / 1307674368000)) + z2 * (1.0 / 355687428096000);
    const sf_double_double factor =
        fast_two_sum(-1.0 / 6, z * (low + z2 * z2 * high) - 0x1.5555555555555p-57);
    return dd_add(r, dd_multiply(dd_multiply(r, square), factor));
}

SF_SPECIALISED sf_double_double cosine_series(sf_double_double r)
{
    const sf_double_double square = dd_multiply(r, r), head = fast_two_sum(1, -0.5 * square.high);
    const double z = square.high, z2 = z * z;
    const double low = (1.0 / 24 - z * (1.0 / 720)) + z2 * (1.0 / 40320 - z * (1.0 / 3628800));
    const double high = (1.0 / 479001600 - z * (1.0 / 87178291200)) +
                        z2 * (1.0 / 20922789888000 - z * (1.0 / 6402373705728000));
    const double correction = head.low + square.low * (z * (1.0 / 12) - 0.5);
    return fast_two_sum(head.high, correction + z2 * (low + z2 * z2 * high));
}

/* SF_OP_SIN, SF_OP_COS or SF_OP_TAN of x, which reduces to `angle`. */
SF_SPECIALISED double circular(sf_operation operation, double x, reduced_angle angle)
{
    const sf_double_double s = sine_series(angle.rest), c = cosine_series(angle.rest);
    const double quadrant = angle.quadrant, even_sign = 1 - fabs(quadrant);
    const bool odd = fabs(quadrant) == 1;
    const sf_double_double sine = dd_select(odd, dd_scale(c, quadrant), dd_scale(s, even_sign));
    const sf_double_double cosine = dd_select(odd, dd_scale(s, -quadrant), dd_scale(c, even_sign));
    if (operation == SF_OP_COS) return cosine.high;
    const double result = operation == SF_OP_SIN ? sine.high : dd_value(dd_divide(sine, cosine));
    return x == 0 ? x : result;
}

/* For 0 ≤ t ≤ 1: atan(c) + atan((t − c) / (1 + t·c)), with the nearest quarter for c. */
SF_SPECIALISED sf_double_double unit_arctangent(sf_double_double t)
{
    const double c = 0.25 * ((4 * t.high + SF_ROUNDER) - SF_ROUNDER);
    sf_double_double base = {0, 0};
    base = dd_select(c > 0.1, dd_of(0x1.f5b75f92c80ddp-3, 0x1.8ab6e3cf7afbdp-57), base);
    base = dd_select(c > 0.4, dd_of(0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56), base);
    base = dd_select(c > 0.6, dd_of(0x1.4978fa3269ee1p-1, 0x1.2419a87f2a458p-56), base);
    base = dd_select(c > 0.9, dd_scale(SF_HALF_PI, 0.5), base);
    const sf_double_double u =
        dd_divide(two_sum(t.high - c, t.low), dd_add(dd_of(1, 0), dd_multiply(t, dd_of(c, 0))));
    const double z = u.high * u.high, z2 = z * z, z4 = z2 * z2;
    const double low = (1.0 / 3 - z * (1.0 / 5)) + z2 * (1.0 / 7 - z * (1.0 / 9));
    const double high = (1.0 / 11 - z * (1.0 / 13)) + z2 * (1.0 / 15 - z * (1.0 / 17));
    const double tail = u.high * z * (low + z4 * (high + z4 * (1.0 / 19)));
    return dd_add(base, dd_of(u.high, u.low - tail));
}

SF_SPECIALISED double arctangent(double y, double x)
{
    const bool steep = fabs(y) > fabs(x);
    const double lesser = steep ? fabs(x) : fabs(y), greater = steep ? fabs(y) : fabs(x);
    /* The scale keeps the remainder of the division from underflowing. */
    const double scale = greater < 0x1p500 ? 0x1p200 : 1;
    sf_double_double ratio = dd_divide(dd_of(lesser * scale, 0), dd_of(greater * scale, 0));
    ratio = dd_select(greater > DBL_MAX, dd_of(lesser > DBL_MAX ? 1 : 0, 0), ratio);
    ratio = dd_select(greater == 0, dd_of(0, 0), ratio);

    const double side = copysign(1, x), quarter_turns = steep ? 1 : 1 - side;
    const sf_double_double angle = dd_add(dd_scale(SF_HALF_PI, quarter_turns),
                                          dd_scale(unit_arctangent(ratio), steep ? -side : side));
    return isunordered(x, y) ? NAN : copysign(angle.high, y);
}

#endif
