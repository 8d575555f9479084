/* Sums of double-doubles that give the same bits in any order, and that are small and quick enough
 * for millions of groups to have several each.
 *
 * As in core/sums.h, terms are cut at fixed powers of two and only the highest bins are kept. But a
 * short sum keeps just 96 bits below its largest term, in bins as wide as the number of its terms
 * allows. Its first word is its limit, a power of two above every term, and the bins follow. Zeros
 * are an empty sum. A term beyond 2⁹⁰⁰, or NaN, makes it NaN. */
#ifndef SF_KERNELS_SHORT_SUMS_H
#define SF_KERNELS_SHORT_SUMS_H

#include <math.h>

#include "core/bits.h"
#include "kernels/generic/double_double.h"

enum { SF_FEWEST_BINS = 3 };

/* What a sum may lose, relative to its largest term. */
#define SF_SHORT_SUM_ERROR 0x1p-95

static inline sf_sum_form sf_sum_form_for(int64_t most_terms)
{
    const int bits = most_terms < INT64_C(1) << 14 ? 48 : most_terms < INT64_C(1) << 30 ? 32 : 20;
    return (sf_sum_form){(size_t)(1 + (96 + bits - 1) / bits), bits, ldexp(1.5, 53 - bits),
                         ldexp(1, -bits)};
}

static inline size_t sf_short_sum_words(const sf_sum_form *form)
{
    return 1 + form->bins;
}

static inline int sf_biased_exponent(uint64_t bits)
{
    return (int)(bits >> 52 & 0x7ff);
}

/* Makes room for a term with this biased exponent. */
static inline void sf_short_sum_raise(const sf_sum_form *form, uint64_t *sum, int exponent)
{
    /* The lowest limit is a multiple of every width below 2³², so that numbers of everyday sizes
     * share their bins. */
    enum { LOWEST = 1023 + 32 - 960, LEAST_TERM = 1023 - 800, GREATEST_TERM = 1023 + 900 };
    const int width = form->bin_bits, before = sf_biased_exponent(*sum);
    const int above = (exponent > LEAST_TERM ? exponent : LEAST_TERM) - LOWEST;
    const int limit = exponent > GREATEST_TERM ? 0x7ff : LOWEST + (above / width + 1) * width;
    if (limit <= before) return;
    *sum = (uint64_t)limit << 52;
    if (before == 0) return;
    const size_t rise = (size_t)((limit - before) / width);
    for (size_t bin = form->bins; bin > 0; bin--) sum[bin] = bin > rise ? sum[bin - rise] : 0;
}

/* `bins` is the form's. The term's low part is below the last bits of its high part.
 *
 * Adding a rounder leaves a term's share of one bin in the last bits of the result. */
SF_SPECIALISED void sf_short_sum_add(const sf_sum_form *form, size_t bins, uint64_t *sum,
                                     sf_double_double term)
{
    if (!(fabs(term.high) < sf_double_of(*sum))) {
        if (term.high == 0) return;
        sf_short_sum_raise(form, sum, sf_biased_exponent(sf_bits_of(term.high)));
    }
    double rounder = sf_double_of(*sum) * form->first_rounder, high = rounder + term.high;
    sum[1] += sf_bits_of(high) - sf_bits_of(rounder);
    for (size_t bin = 2; bin <= bins; bin++) {
        term.high -= high - rounder;
        rounder *= form->bin_ratio;
        high = rounder + term.high;
        sum[bin] += sf_bits_of(high) - sf_bits_of(rounder);
        if (term.low == 0) continue; /* as it is in all or in none of a column's terms, mostly */
        const double low = rounder + term.low;
        sum[bin] += sf_bits_of(low) - sf_bits_of(rounder);
        term.low -= low - rounder;
    }
}

/* Adds each of `count` sums to its twin. */
static inline void sf_short_sums_merge(const sf_sum_form *form, uint64_t *into,
                                       const uint64_t *from, size_t count)
{
    const size_t words = sf_short_sum_words(form);
    for (; count > 0; count--, into += words, from += words) {
        const int limit = sf_biased_exponent(*from);
        if (limit == 0) continue;
        sf_short_sum_raise(form, into, limit - 1);
        const size_t drop = (size_t)((sf_biased_exponent(*into) - limit) / form->bin_bits);
        for (size_t bin = 1; drop < words && bin + drop < words; bin++)
            into[bin + drop] += from[bin];
    }
}

static inline sf_double_double sf_short_sum_value(const sf_sum_form *form, const uint64_t *sum)
{
    if (isinf(sf_double_of(*sum))) return dd_of(NAN, NAN);
    sf_double_double value = {0, 0};
    double unit = 2 * sf_double_of(*sum);
    for (size_t bin = 1; bin <= form->bins; bin++) {
        unit *= form->bin_ratio;
        const uint64_t low = sum[bin] & 0x7ff;
        const sf_double_double part = fast_two_sum((double)(int64_t)(sum[bin] - low), (double)low);
        value = dd_add(value, dd_scale(part, unit));
    }
    return value;
}

#endif
