#include "stage/selection/digits.h"

#include <math.h>

#include "stage/summary.h"

/* Makes the exponents positive, so that they can be keys. */
enum { BIAS = 2048 };

void sf_digits_survey(uint64_t span[2], const double *weights, size_t count)
{
    uint64_t seen[2] = {span[0], span[1]};
    for (size_t r = 0; r < count; r++) {
        if (!(weights[r] > 0)) continue;
        const sf_binary binary = sf_binary_of(weights[r]);
        const int64_t highest = binary.exponent + 63 - __builtin_clzll(binary.odd);
        sf_extremes_note(seen, (uint64_t)(BIAS + binary.exponent));
        sf_extremes_note(seen, (uint64_t)(BIAS + highest));
    }
    memcpy(span, seen, sizeof seen);
}

sf_digits sf_digits_for(const uint64_t span[2], int64_t rows)
{
    const int row_bits = 64 - __builtin_clzll((uint64_t)rows | 1);
    const int64_t bits = 63 - __builtin_ctz(SF_MAX_DIGITS) - row_bits;
    if (!span[0]) return (sf_digits){1, bits, 0};
    const int64_t lowest = (int64_t)sf_extremes_least(span) - BIAS,
                  highest = (int64_t)sf_extremes_greatest(span) - BIAS;
    return (sf_digits){(highest - lowest) / bits + 1, bits, lowest};
}

bool sf_digits_suffice(const uint64_t span[2], int64_t rows)
{
    if (!span[0]) return !span[1];
    return sf_extremes_least(span) <= sf_extremes_greatest(span) &&
           sf_extremes_greatest(span) / 2 < BIAS &&
           sf_digits_for(span, rows).count <= SF_MAX_DIGITS;
}

sf_wide sf_digits_value(sf_digits digits, const int64_t *sum)
{
    sf_wide value = {0};
    for (int64_t k = 0; k < digits.count; k++) {
        const sf_wide unit = sf_wide_scaled(1, (int)(digits.lowest + k * digits.bits));
        value = sf_wide_add(value, sf_wide_multiply(sf_wide_of_integer(sum[k]), unit));
    }
    return value;
}
