/* Grouped statistics in fixed point; see limb_types.h. */
#ifndef SF_KERNELS_GENERIC_LIMBS_H
#define SF_KERNELS_GENERIC_LIMBS_H

#include "kernels/generic/double_double.h"
#include "kernels/generic/moments.h"

/* The exponents here are signed, but wrap round for a cell whose figures will not be used. */
SF_SPECIALISED double normal_power(uint64_t exponent)
{
    return sf_double_of((exponent + 1023) << 52);
}

/* As ldexp, for exponents up to 2044 in size. */
SF_SPECIALISED double times_power(double value, uint64_t exponent)
{
    const uint64_t half = ((exponent + 4096) >> 1) - 2048;
    return value * normal_power(half) * normal_power(exponent - half);
}

/* As frexp gives it, for the larger in size. */
SF_SPECIALISED uint64_t exponent_of_extremes(double min, double max)
{
    const double size = max > -min ? max : -min;
    const uint64_t is_small = mask_of(size < DBL_MIN);
    return (sf_bits_of(size * (size < DBL_MIN ? 0x1p64 : 1)) >> 52) - 1022 - (is_small & 64);
}

/* Adding a rounder leaves a term's share of one limb in the last bits of the result. */
SF_SPECIALISED void cut_limbs(sf_double_double term, uint64_t *limbs)
{
    const double rounder = 3, fine_rounder = 3 * 0x1p-51;
    const double high = term.high + rounder, rest = term.high - (high - rounder) + term.low;
    limbs[0] = sf_bits_of(high) - sf_bits_of(rounder);
    limbs[1] = sf_bits_of(rest + fine_rounder) - sf_bits_of(fine_rounder);
}

/* An sf_limb_sums is four quarters, each of one vector of AVX2. Spare rows keep the quarters from
 * aliasing in the cache. */
enum { QUARTERS = 4, QUARTER_WORDS = 4 };
typedef uint64_t limb_quarter __attribute__((vector_size(32), aligned(8), may_alias));
typedef uint64_t limb_quarters[QUARTERS][SF_LIMB_BATCH + 2 * SF_LANES][QUARTER_WORDS];
_Static_assert(sizeof(sf_limb_sums) == QUARTERS * sizeof(limb_quarter), "no word is left out");

/* Fills `each` with the sums of every value by itself. */
SF_SPECIALISED void cut_terms(const sf_limb_terms *restrict terms, bool has_remainders,
                              const double *restrict origins, const int64_t *restrict exponents,
                              limb_quarters each)
{
    const size_t padded = (terms->count + SF_LANES - 1) / SF_LANES * SF_LANES;
#pragma omp simd
    for (size_t r = 0; r < padded; r++) {
        const double x = terms->values[r], remainder = has_remainders ? terms->remainders[r] : 0;
        const uint64_t known = mask_of(!isnan(x)), exponent = -(uint64_t)exponents[r];
        sf_double_double d = dd_of(masked(times_power(x - origins[r], exponent), known), 0);
        if (has_remainders) d = two_sum(d.high, masked(times_power(remainder, exponent), known));

        sf_double_double square = two_product(d.high, d.high);
        if (has_remainders) square.low = fma(2 * d.high, d.low, square.low);
        sf_double_double cube = two_product(square.high, d.high);
        cube.low = fma(square.low, d.high, cube.low);
        if (has_remainders) cube.low = fma(square.high, d.low, cube.low);
        sf_double_double fourth = two_product(square.high, square.high);
        fourth.low = fma(2 * square.high, square.low, fourth.low);
        cut_limbs(d, each[0][r]);
        cut_limbs(square, each[0][r] + 2);
        cut_limbs(cube, each[1][r]);
        cut_limbs(fourth, each[1][r] + 2);
        cut_limbs(dd_of(fabs(d.high), d.high < 0 ? -d.low : d.low), each[2][r]);
        each[2][r][2] = known & 1;
        each[2][r][3] = mask_of(x == 0) & 1;

        const double rounder = 0x1.8p52 * SF_COARSE_UNIT;
        each[3][r][0] = sf_key_of(x) & known;
        each[3][r][1] = ~sf_key_of(x) & known;
        each[3][r][2] = (mask_of(d.high + rounder - rounder != d.high) | mask_of(d.low != 0)) & 1;
        each[3][r][3] = mask_of(remainder != 0) & known & 1;
    }
}

SF_SPECIALISED void add_quarters(limb_quarter *restrict sums, limb_quarters each, size_t r)
{
    for (size_t q = 0; q + 1 < QUARTERS; q++) sums[q] += *(const limb_quarter *)each[q][r];
    const limb_quarter own = sums[QUARTERS - 1], other = *(limb_quarter *)each[QUARTERS - 1][r];
    sums[QUARTERS - 1] = own ^ ((own ^ other) & (limb_quarter)(other > own));
}

SF_SPECIALISED void fetch_sums(const char *sums)
{
    __builtin_prefetch(sums, 1);
    __builtin_prefetch(sums + sizeof(sf_limb_sums) / 2, 1);
    __builtin_prefetch(sums + sizeof(sf_limb_sums) - 1, 1);
}

static inline void generic_add_limbs(const sf_limb_terms *terms)
{
    const size_t count = terms->count, offset = terms->offset;
    double origins[SF_LIMB_BATCH];
    int64_t exponents[SF_LIMB_BATCH];
    for (size_t r = 0; r < SF_LIMB_BATCH; r++) {
        origins[r] = terms->has_one_frame ? *terms->origins : terms->origins[r];
        exponents[r] = terms->has_one_frame ? *terms->exponents : terms->exponents[r];
    }
    _Alignas(64) limb_quarters each;
    if (terms->has_remainders)
        cut_terms(terms, true, origins, exponents, each);
    else
        cut_terms(terms, false, origins, exponents, each);

    char *const *states = terms->states;
    for (size_t r = 0, singles = terms->run_count ? 0 : count; r < singles; r++) {
        fetch_sums(states[r + SF_LIMB_LOOKAHEAD] + offset);
        add_quarters((limb_quarter *)(states[r] + offset), each, r);
    }
    /* In registers, a term need not wait for the one before it to reach memory. */
    for (size_t run = 0, r = 0; run < terms->run_count; run++) {
        limb_quarter *stored = (limb_quarter *)(states[r] + offset);
        limb_quarter sums[QUARTERS] = {stored[0], stored[1], stored[2], stored[3]};
        for (const size_t end = terms->run_ends[run]; r < end; r++) add_quarters(sums, each, r);
        for (size_t q = 0; q < QUARTERS; q++) stored[q] = sums[q];
    }
}

/* Of a signed integer of at most 51 bits. AVX2 has no instruction for it. */
SF_SPECIALISED double small_integer(uint64_t integer)
{
    return sf_double_of(integer + sf_bits_of(0x1.8p52)) - 0x1.8p52;
}

/* Sum `k` of a cell, or 0 where `wanted` has no bits. The digits are the same however the carries
 * were taken. */
SF_SPECIALISED sf_double_double limb_sum(const sf_limb_block *cells, size_t i, size_t k,
                                         uint64_t wanted)
{
    const uint64_t mask = (UINT64_C(1) << SF_LIMB_BITS) - 1, low = cells->sums[i].limbs[k][1];
    const uint64_t high = cells->sums[i].limbs[k][0] + (uint64_t)((int64_t)low >> SF_LIMB_BITS);
    const uint64_t whole =
        (uint64_t)cells->carries[k][i] + (uint64_t)((int64_t)high >> SF_LIMB_BITS);
    const sf_double_double upper =
        fast_two_sum(small_integer(whole & wanted), small_integer(high & mask & wanted) * 0x1p-51);
    return fast_two_sum(upper.high, upper.low + small_integer(low & mask & wanted) * 0x1p-102);
}

SF_SPECIALISED sf_double_double dd_mean(sf_double_double sum, double count)
{
    const sf_double_double mean = dd_divide(sum, dd_of(count, 0));
    return fast_two_sum(mean.high, mean.low);
}

SF_SPECIALISED double value_of_key(uint64_t key)
{
    return sf_double_of(key ^ ((uint64_t)((int64_t)~key >> 63) | UINT64_C(1) << 63));
}

static inline void generic_settle_limbs(const sf_limb_block *restrict cells,
                                        sf_moment_block *restrict moments)
{
#pragma omp simd
    for (size_t i = 0; i < SF_CELL_BLOCK; i++) {
        const uint64_t count = cells->sums[i].count, has_values = mask_of(count != 0);
        const double min = masked(value_of_key(~cells->sums[i].extremes[1]), has_values);
        const double max = masked(value_of_key(cells->sums[i].extremes[0]), has_values);
        const double n = small_integer(count);
        moments->count[i] = (int64_t)count;
        moments->missing[i] = (int64_t)((uint64_t)cells->rows[i] - count);
        moments->zeros[i] = (int64_t)cells->sums[i].zeros;
        moments->min[i] = min;
        moments->max[i] = max;
        moments->weight[0][i] = n;
        moments->weight[1][i] = 0;

        /* Equal values are their own origin, whatever the frame made of them. */
        const uint64_t is_finite = mask_of(max <= DBL_MAX) & mask_of(min >= -DBL_MAX) & has_values;
        const uint64_t varies = (mask_of(min < max) | -cells->sums[i].with_remainder) & is_finite;
        const uint64_t exponent = exponent_of_extremes(min, max);
        const double origin = sf_double_of((sf_bits_of(cells->origins[i]) & varies) |
                                           (sf_bits_of(min) & ~varies & is_finite));
        const double unit = normal_power(((uint64_t)cells->exponents[i] - exponent) & varies);
        const sf_double_double s1 = limb_sum(cells, i, 0, varies),
                               s2 = limb_sum(cells, i, 1, varies),
                               s3 = limb_sum(cells, i, 2, varies),
                               s4 = limb_sum(cells, i, 3, varies);

        const sf_double_double m = dd_mean(s1, n);
        const sf_double_double m2 = dd_minus(s2, dd_multiply(m, s1));
        const sf_double_double m3 = dd_minus(s3, dd_multiply(m, dd_add(s2, dd_scale(m2, 2))));
        const sf_double_double step = dd_add(m3, dd_multiply(m, m2));
        const sf_double_double m4 =
            dd_minus(s4, dd_multiply(m, dd_add(s3, dd_multiply(dd_of(3, 0), step))));

        /* What only rounding has left of the third is 0, as it is for any two values. */
        const double noise = 0x1p-98 * (cells->sums[i].fine ? n : fabs(m.high) * s2.high);
        const double third = fabs(m3.high) > noise ? m3.high : 0, area = unit * unit;
        const double second = masked(m2.high * area, varies);
        moments->central[0][i] = moments->about_mean[0][i] = second;
        moments->central[1][i] = moments->about_mean[1][i] = masked(third * area * unit, varies);
        moments->central[2][i] = moments->about_mean[2][i] = masked(m4.high * area * area, varies);

        const sf_double_double sum =
            dd_add(two_product(times_power(origin, -exponent), n), dd_scale(s1, unit));
        const double mean = dd_mean(sum, n).high;
        const double sizes = limb_sum(cells, i, SF_POWERS, varies).high * unit;
        moments->sum[0][i] = sum.high;
        moments->sum[1][i] = sum.low;
        moments->mean[i] = mean;
        moments->squares[i] = second + mean * sum.high;
        moments->magnitude[i] = (min < 0) & (max > 0) ? sizes : fabs(sum.high);
    }
}

/* Processors differ in the sign of the NaN that arithmetic gives. */
SF_SPECIALISED double plain_nan(double figure)
{
    return isnan(figure) ? NAN : figure;
}

/* A variance is over the total weight less 1. */
static inline void generic_describe_cells(const sf_moment_block *restrict moments,
                                          sf_figure_block *restrict figures)
{
#pragma omp simd
    for (size_t i = 0; i < SF_CELL_BLOCK; i++) {
        const double min = moments->min[i], max = moments->max[i];
        const uint64_t exponent = exponent_of_extremes(min, max);
        figures->sum[i] = times_power(moments->sum[0][i] + moments->sum[1][i], exponent);
        figures->mean[i] = plain_nan(times_power(moments->mean[i], exponent));
        figures->norm_l1[i] = times_power(moments->magnitude[i], exponent);
        figures->norm_l2[i] = plain_nan(times_power(sqrt(moments->squares[i]), exponent));

        /* Integers beyond 2⁵³ may differ although their doubles do not. */
        const bool varies = (min < max) | ((fabs(min) >= 0x1p53) & (moments->central[0][i] != 0));
        const double second = varies ? moments->about_mean[0][i] : 0;
        const double divisor = (moments->weight[0][i] - 1) + moments->weight[1][i];
        const double variance = divisor > 0 ? second / divisor : NAN;
        figures->variance[i] = plain_nan(times_power(times_power(variance, exponent), exponent));
        figures->std[i] = plain_nan(times_power(sqrt(variance), exponent));

        const double squares = second != 0 ? second : NAN;
        const double spread = squares / (moments->weight[0][i] + moments->weight[1][i]);
        figures->skewness[i] = plain_nan(moments->about_mean[1][i] / squares / sqrt(spread));
        figures->kurtosis[i] = plain_nan(moments->about_mean[2][i] / squares / spread - 3);
    }
}

#endif
