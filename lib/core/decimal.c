#include "core/decimal.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

#define TEN_TO_THE_17 UINT64_C(100000000000000000)

/* With a point before the last `decimals` digits, less the zeros that would end a fraction. */
static size_t put_digits(bool is_negative, uint64_t digits, int decimals, char *text)
{
    for (; decimals > 0 && digits % 10 == 0; decimals--) digits /= 10;
    char reversed[SF_DECIMAL_BYTES], *first = reversed + sizeof reversed;
    for (; digits || decimals >= 0; digits /= 10) {
        *--first = (char)('0' + digits % 10);
        if (--decimals == 0) *--first = '.';
    }
    if (is_negative) *--first = '-';
    const size_t length = (size_t)(reversed + sizeof reversed - first);
    memcpy(text, first, length);
    text[length] = '\0';
    return length;
}

size_t sf_decimal_of_integer(int64_t value, char text[SF_DECIMAL_BYTES])
{
    return put_digits(value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, 0, text);
}

/* For the sizes that %g writes without an exponent, 128 bits hold value · 10^decimals exactly. */
static size_t put_fixed(double value, char *text)
{
    int exponent;
    const uint64_t mantissa = (uint64_t)(frexp(fabs(value), &exponent) * 0x1p53);
    int decimals = 16 - (int)floor((exponent - 1) * M_LOG10E * M_LN2);
    uint64_t spacing = 1; /* of the doubles, in the units of `exact` */
    for (int i = 0; i < decimals; i++) spacing *= 5;
    if ((uint128)mantissa * spacing >> (53 - exponent - decimals) >= TEN_TO_THE_17) {
        spacing /= 5;
        decimals--;
    }
    const int shift = 53 - exponent - decimals;
    const uint128 exact = (uint128)mantissa * spacing;
    const uint64_t whole = (uint64_t)(exact >> shift); /* its first 17 digits */
    for (uint64_t unit = 100;; unit /= 10) {
        const uint64_t low = whole / unit;
        const uint128 below = exact - ((uint128)(low * unit) << shift),
                      above = ((uint128)unit << shift) - below;
        const bool rounds_up = above < below || (above == below && low % 2);
        /* The spacing is odd, so no decimal lies halfway. Below a power of two it is halved. */
        const uint128 miss =
            rounds_up ? 2 * above : (mantissa == UINT64_C(1) << 52 ? 4 : 2) * below;
        if (miss < spacing || unit == 1)
            return put_digits(value < 0, (low + rounds_up) * unit, decimals, text);
    }
}

size_t sf_decimal_of_double(double value, char text[SF_DECIMAL_BYTES])
{
    if (fabs(value) < 1e15 && value == (double)(int64_t)value)
        return put_digits(signbit(value), (uint64_t)fabs(value), 0, text);
    if (fabs(value) >= 1e-4 && fabs(value) < 1e15) return put_fixed(value, text);
    for (int digits = 15;; digits++) {
        const int length = snprintf(text, SF_DECIMAL_BYTES, "%.*g", digits, value);
        if (digits == 17 || strtod(text, NULL) == value) return (size_t)length;
    }
}
