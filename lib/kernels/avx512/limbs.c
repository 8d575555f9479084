#include <immintrin.h>

#include "kernels/generic/limbs.h"
#include "kernels/sets.h"

/* The words of an sf_limb_sums, each for eight values. The last four are maxima. */
enum { WORDS = sizeof(sf_limb_sums) / sizeof(uint64_t), HALF = WORDS / 2, FIRST_MAXIMUM = 12 };

typedef struct {
    __m512d origin, factors[2];
} frames;

SF_SPECIALISED frames frames_at(const sf_limb_terms *terms, size_t r, __mmask8 lanes)
{
    const __m512i exponents = terms->has_one_frame
                                  ? _mm512_set1_epi64(*terms->exponents)
                                  : _mm512_maskz_loadu_epi64(lanes, terms->exponents + r);
    const __m512i whole = _mm512_sub_epi64(_mm512_setzero_si512(), exponents),
                  half = _mm512_srai_epi64(whole, 1), bias = _mm512_set1_epi64(1023),
                  rest = _mm512_sub_epi64(whole, half);
    return (frames){terms->has_one_frame ? _mm512_set1_pd(*terms->origins)
                                         : _mm512_maskz_loadu_pd(lanes, terms->origins + r),
                    {_mm512_castsi512_pd(_mm512_slli_epi64(_mm512_add_epi64(half, bias), 52)),
                     _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_add_epi64(rest, bias), 52))}};
}

SF_SPECIALISED void cut(__m512d high, __m512d low, __m512i *limbs)
{
    const __m512d rounder = _mm512_set1_pd(3), fine_rounder = _mm512_set1_pd(3 * 0x1p-51);
    const __m512d upper = high + rounder, lower = high - (upper - rounder) + low + fine_rounder;
    limbs[0] = _mm512_sub_epi64(_mm512_castpd_si512(upper), _mm512_castpd_si512(rounder));
    limbs[1] = _mm512_sub_epi64(_mm512_castpd_si512(lower), _mm512_castpd_si512(fine_rounder));
}

/* As cut_terms, for the values in `lanes`. The words of the others are 0. */
SF_SPECIALISED void cut_values(const double *values, __mmask8 lanes, frames frame, __m512i *words)
{
    const __m512d x = _mm512_maskz_loadu_pd(lanes, values), zero = _mm512_setzero_pd();
    const __mmask8 known = _mm512_mask_cmp_pd_mask(lanes, x, x, _CMP_ORD_Q);
    const __m512d d =
        _mm512_maskz_mul_pd(known, (x - frame.origin) * frame.factors[0], frame.factors[1]);
    const __m512d square = d * d, low = _mm512_fmsub_pd(d, d, square), cube = square * d,
                  fourth = square * square;
    const __m512d none = _mm512_set1_pd(-0.0); /* which the compiler need not add */
    cut(d, none, words);
    cut(square, low, words + 2);
    cut(cube, _mm512_fmadd_pd(low, d, _mm512_fmsub_pd(square, d, cube)), words + 4);
    cut(fourth, _mm512_fmadd_pd(square + square, low, _mm512_fmsub_pd(square, square, fourth)),
        words + 6);
    cut(_mm512_abs_pd(d), none, words + 8);

    const __m512i one = _mm512_set1_epi64(1), bits = _mm512_castpd_si512(x + zero);
    const __m512i flips = _mm512_or_si512(_mm512_srai_epi64(bits, 63), _mm512_slli_epi64(one, 63));
    const __m512d rounder = _mm512_set1_pd(0x1.8p52 * SF_COARSE_UNIT);
    words[10] = _mm512_maskz_mov_epi64(known, one);
    words[11] = _mm512_maskz_mov_epi64(_mm512_mask_cmp_pd_mask(lanes, x, zero, _CMP_EQ_OQ), one);
    words[12] = _mm512_maskz_xor_epi64(known, bits, flips);
    words[13] = _mm512_maskz_xor_epi64(known, words[12], _mm512_set1_epi64(-1));
    words[14] =
        _mm512_maskz_mov_epi64(_mm512_cmp_pd_mask(d + rounder - rounder, d, _CMP_NEQ_UQ), one);
    words[15] = _mm512_setzero_si512();
}

SF_SPECIALISED __m512i join(__m512i a, __m512i b, __mmask8 maxima)
{
    if (maxima == 0xff) return _mm512_max_epu64(a, b);
    return maxima ? _mm512_mask_max_epu64(_mm512_add_epi64(a, b), maxima, a, b)
                  : _mm512_add_epi64(a, b);
}

SF_SPECIALISED void add_half(char *sums, size_t half, __m512i words)
{
    sums += half * sizeof words;
    _mm512_storeu_si512(sums, join(_mm512_loadu_si512(sums), words, half ? 0xf0 : 0));
}

SF_SPECIALISED __m512i even_pairs(__m512i a, __m512i b)
{
    return _mm512_shuffle_i64x2(a, b, 0x88);
}

SF_SPECIALISED __m512i odd_pairs(__m512i a, __m512i b)
{
    return _mm512_shuffle_i64x2(a, b, 0xdd);
}

/* From eight words of eight values to the eight words of each value. */
SF_SPECIALISED void transpose(__m512i *words)
{
    __m512i pairs[2][4];
    for (size_t k = 0; k < 4; k++) {
        pairs[0][k] = _mm512_unpacklo_epi64(words[2 * k], words[2 * k + 1]);
        pairs[1][k] = _mm512_unpackhi_epi64(words[2 * k], words[2 * k + 1]);
    }
    for (size_t r = 0; r < 2; r++) {
        const __m512i *own = pairs[r];
        const __m512i evens[] = {even_pairs(own[0], own[1]), even_pairs(own[2], own[3])},
                      odds[] = {odd_pairs(own[0], own[1]), odd_pairs(own[2], own[3])};
        words[r] = even_pairs(evens[0], evens[1]);
        words[r + 4] = odd_pairs(evens[0], evens[1]);
        words[r + 2] = even_pairs(odds[0], odds[1]);
        words[r + 6] = odd_pairs(odds[0], odds[1]);
    }
}

/* The total of each of eight words, by the same steps. */
SF_SPECIALISED __m512i reduce(const __m512i *words, size_t half)
{
    __m512i pairs[4];
    for (size_t k = 0; k < 4; k++)
        pairs[k] =
            join(_mm512_unpacklo_epi64(words[2 * k], words[2 * k + 1]),
                 _mm512_unpackhi_epi64(words[2 * k], words[2 * k + 1]), half && k >= 2 ? 0xff : 0);
    const __m512i first = join(even_pairs(pairs[0], pairs[1]), odd_pairs(pairs[0], pairs[1]), 0);
    const __m512i second =
        join(even_pairs(pairs[2], pairs[3]), odd_pairs(pairs[2], pairs[3]), half ? 0xff : 0);
    return join(even_pairs(first, second), odd_pairs(first, second), half ? 0xf0 : 0);
}

static __mmask8 lanes_for(size_t count)
{
    return (__mmask8)_bzhi_u32(0xff, (unsigned)count);
}

/* The lanes past the count add zeros. */
static void add_singly(const sf_limb_terms *terms)
{
    const size_t count = terms->count, offset = terms->offset;
    for (size_t first = 0; first < count; first += SF_LANES) {
        const __mmask8 lanes = lanes_for(count - first);
        __m512i words[WORDS];
        cut_values(terms->values + first, lanes, frames_at(terms, first, lanes), words);
        transpose(words);
        transpose(words + HALF);
#pragma GCC unroll 8
        for (size_t r = 0; r < SF_LANES; r++) {
            fetch_sums(terms->states[first + r + SF_LIMB_LOOKAHEAD] + offset);
            char *sums = terms->states[first + r] + offset;
            add_half(sums, 0, words[r]);
            add_half(sums, 1, words[HALF + r]);
        }
    }
}

static void add_runs(const sf_limb_terms *terms)
{
    for (size_t run = 0, first = 0; run < terms->run_count; first = terms->run_ends[run++]) {
        const size_t end = terms->run_ends[run];
        const frames frame = frames_at(terms, first, lanes_for(end - first));
        fetch_sums(terms->states[end] + terms->offset);
        __m512i totals[WORDS], words[WORDS];
        cut_values(terms->values + first, lanes_for(end - first), frame, totals);
        for (size_t r = first + SF_LANES; r < end; r += SF_LANES) {
            cut_values(terms->values + r, lanes_for(end - r), frame, words);
#pragma GCC unroll 16
            for (size_t w = 0; w < WORDS; w++)
                totals[w] = join(totals[w], words[w], w >= FIRST_MAXIMUM ? 0xff : 0);
        }
        add_half(terms->states[first] + terms->offset, 0, reduce(totals, 0));
        add_half(terms->states[first] + terms->offset, 1, reduce(totals + HALF, 1));
    }
}

void sf_add_limbs_avx512(const sf_limb_terms *terms)
{
    if (terms->has_remainders)
        generic_add_limbs(terms);
    else if (terms->run_count > 0)
        add_runs(terms);
    else
        add_singly(terms);
}
