/* What is known of one column in one group, in a form that merges with that of other rows. Not
 * collective. */
#ifndef SF_STATS_GROUPED_MOMENTS_H
#define SF_STATS_GROUPED_MOMENTS_H

#include "core/bits.h"
#include "kernels/generic/double_double.h"

/* Starts as {0}. The sums are of the values over 2^sf_group_moments_exponent, so that no power
 * overflows. With an infinite value, only `weight` among them means anything. */
typedef struct {
    int64_t count, missing, zeros;
    double min, max;
    sf_double_double weight, sum, magnitude; /* Σw, Σw·x and Σw·|x| */
    sf_double_double central[SF_POWERS - 1]; /* Σw·(x − mean)ᵏ, for k from 2 */
} sf_group_moments;

/* The e with 2^(e−1) ≤ |value| < 2^e, as frexp gives it; 0 for 0. */
static inline int sf_exponent_of(double value)
{
    int exponent = (int)(sf_bits_of(value) >> 52 & 0x7ff) - 1022;
    if (exponent == -1022) frexp(value, &exponent);
    return exponent;
}

/* As ldexp, which is a slow call. */
static inline double sf_scaled(double value, int exponent)
{
    if (exponent < -1022 || exponent > 1023) return ldexp(value, exponent);
    return value * sf_double_of((uint64_t)(exponent + 1023) << 52);
}

static inline sf_double_double sf_dd_scaled(sf_double_double value, int exponent)
{
    return dd_of(sf_scaled(value.high, exponent), sf_scaled(value.low, exponent));
}

static inline int sf_group_moments_exponent(const sf_group_moments *moments)
{
    return sf_exponent_of(moments->max > -moments->min ? moments->max : moments->min);
}

/* For moments that have their counts and extremes. Sets the rest but for the magnitude, from
 * sums[k] = Σw·(x − origin)ᵏ, in the same unit. The origin lies near the mean. */
void sf_group_moments_set_sums(sf_group_moments *moments, sf_double_double origin,
                               const sf_double_double sums[SF_POWERS + 1]);

/* The same, with the magnitude, for values that are all equal. */
void sf_group_moments_set_constant(sf_group_moments *moments, sf_double_double weight);

void sf_group_moments_merge(sf_group_moments *into, const sf_group_moments *from);

/* Makes them cell `i` of a block. */
void sf_group_moments_put(const sf_group_moments *moments, sf_moment_block *block, size_t i);

/* For `update` and `merge`, which need only the sum and the weight to more than a double's digits.
 */
size_t sf_group_moments_kept_words(bool weighted);
void sf_group_moments_keep(const sf_moment_block *block, size_t i, bool weighted, void *kept);
sf_group_moments sf_group_moments_recall(const void *kept, bool weighted);

#endif
