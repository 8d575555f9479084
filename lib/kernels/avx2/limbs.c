#include <immintrin.h>

#include "kernels/generic/limbs.h"
#include "kernels/sets.h"

/* The words of an sf_limb_sums, each for four values. The last quarter is of maxima. */
enum { LANES = 4, WORDS = QUARTERS * QUARTER_WORDS, MAXIMA = QUARTERS - 1 };

typedef struct {
    __m256d origin, factors[2];
} frames;

SF_SPECIALISED __m256i bits(__m256d values)
{
    return _mm256_castpd_si256(values);
}

SF_SPECIALISED __m256i words_of(int64_t word)
{
    return _mm256_set1_epi64x(word);
}

/* Of the values from `r` on, or with `of_one` of that value in every lane. */
SF_SPECIALISED frames frames_at(const sf_limb_terms *terms, size_t r, bool of_one)
{
    const __m256i exponents = of_one ? words_of(terms->exponents[r])
                                     : _mm256_loadu_si256((const __m256i *)(terms->exponents + r));
    const __m256i both = _mm256_sub_epi64(words_of(2046), exponents), /* of two biased exponents */
        half = _mm256_srli_epi64(both, 1);
    return (frames){of_one ? _mm256_set1_pd(terms->origins[r])
                           : _mm256_loadu_pd(terms->origins + r),
                    {_mm256_castsi256_pd(_mm256_slli_epi64(half, 52)),
                     _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_sub_epi64(both, half), 52))}};
}

SF_SPECIALISED void cut(__m256d high, __m256d low, __m256i *limbs)
{
    const __m256d rounder = _mm256_set1_pd(3), fine_rounder = _mm256_set1_pd(3 * 0x1p-51);
    const __m256d upper = high + rounder, lower = high - (upper - rounder) + low + fine_rounder;
    limbs[0] = _mm256_sub_epi64(bits(upper), bits(rounder));
    limbs[1] = _mm256_sub_epi64(bits(lower), bits(fine_rounder));
}

/* As cut_terms, for at most `count` values. The words of the others are 0. */
SF_SPECIALISED void cut_values(const double *values, size_t count, frames frame, __m256i *words)
{
    const __m256i lanes =
        _mm256_cmpgt_epi64(words_of((int64_t)count), _mm256_setr_epi64x(0, 1, 2, 3));
    const __m256d x = _mm256_maskload_pd(values, lanes), zero = _mm256_setzero_pd();
    const __m256d none = _mm256_set1_pd(-0.0); /* which the compiler need not add */
    const __m256i known = lanes & bits(_mm256_cmp_pd(x, x, _CMP_ORD_Q));
    const __m256d d =
        _mm256_castsi256_pd(bits((x - frame.origin) * frame.factors[0] * frame.factors[1]) & known);
    const __m256d square = d * d, low = _mm256_fmsub_pd(d, d, square), cube = square * d,
                  fourth = square * square;
    cut(d, none, words);
    cut(square, low, words + 2);
    cut(cube, _mm256_fmadd_pd(low, d, _mm256_fmsub_pd(square, d, cube)), words + 4);
    cut(fourth, _mm256_fmadd_pd(square + square, low, _mm256_fmsub_pd(square, square, fourth)),
        words + 6);
    cut(_mm256_andnot_pd(none, d), none, words + 8);

    const __m256d rounder = _mm256_set1_pd(0x1.8p52 * SF_COARSE_UNIT);
    const __m256i key = bits(x + zero) ^ (bits(_mm256_cmp_pd(x, zero, _CMP_LT_OQ)) | bits(none));
    words[10] = known & words_of(1);
    words[11] = words[10] & bits(_mm256_cmp_pd(x, zero, _CMP_EQ_OQ));
    words[12] = key & known;
    words[13] = ~key & known;
    words[14] = words[10] & bits(_mm256_cmp_pd(d + rounder - rounder, d, _CMP_NEQ_UQ));
    words[15] = bits(zero);
}

SF_SPECIALISED __m256i join(__m256i a, __m256i b, size_t quarter)
{
    if (quarter != MAXIMA) return _mm256_add_epi64(a, b);
    const __m256i sign = words_of(INT64_MIN);
    return _mm256_blendv_epi8(a, b, _mm256_cmpgt_epi64(b ^ sign, a ^ sign));
}

SF_SPECIALISED void add_quarter(char *sums, size_t quarter, __m256i words)
{
    __m256i *own = (__m256i *)sums + quarter;
    _mm256_storeu_si256(own, join(_mm256_loadu_si256(own), words, quarter));
}

/* From four words of four values to the four words of each value. */
SF_SPECIALISED void transpose(__m256i *words)
{
    for (size_t k = 0; k < LANES; k += 2) {
        const __m256i evens = _mm256_unpacklo_epi64(words[k], words[k + 1]);
        words[k + 1] = _mm256_unpackhi_epi64(words[k], words[k + 1]);
        words[k] = evens;
    }
    for (size_t k = 0; k < 2; k++) {
        const __m256i lower = _mm256_permute2x128_si256(words[k], words[k + 2], 0x20);
        words[k + 2] = _mm256_permute2x128_si256(words[k], words[k + 2], 0x31);
        words[k] = lower;
    }
}

/* The lanes past the count add zeros. */
SF_SPECIALISED void add_singly(const sf_limb_terms *terms, bool has_one_frame)
{
    const size_t count = terms->count, offset = terms->offset;
    const frames shared = frames_at(terms, 0, true);
    for (size_t first = 0; first < count; first += LANES) {
        __m256i words[WORDS];
        cut_values(terms->values + first, count - first,
                   has_one_frame ? shared : frames_at(terms, first, false), words);
        char *sums[LANES];
        for (size_t r = 0; r < LANES; r++) {
            fetch_sums(terms->states[first + r + SF_LIMB_LOOKAHEAD] + offset);
            sums[r] = terms->states[first + r] + offset;
        }
#pragma GCC unroll 4
        for (size_t q = 0; q < QUARTERS; q++) {
            transpose(words + q * LANES);
#pragma GCC unroll 4
            for (size_t r = 0; r < LANES; r++) add_quarter(sums[r], q, words[q * LANES + r]);
        }
    }
}

static void add_runs(const sf_limb_terms *terms)
{
    for (size_t run = 0, first = 0; run < terms->run_count; first = terms->run_ends[run++]) {
        const size_t end = terms->run_ends[run];
        const frames frame = frames_at(terms, terms->has_one_frame ? 0 : first, true);
        fetch_sums(terms->states[end] + terms->offset);
        __m256i totals[WORDS], words[WORDS];
        cut_values(terms->values + first, end - first, frame, totals);
        for (size_t r = first + LANES; r < end; r += LANES) {
            cut_values(terms->values + r, end - r, frame, words);
#pragma GCC unroll 16
            for (size_t w = 0; w < WORDS; w++) totals[w] = join(totals[w], words[w], w / LANES);
        }
#pragma GCC unroll 4
        for (size_t q = 0; q < QUARTERS; q++) {
            __m256i *own = totals + q * LANES;
            transpose(own);
            add_quarter(terms->states[first] + terms->offset, q,
                        join(join(own[0], own[1], q), join(own[2], own[3], q), q));
        }
    }
}

void sf_add_limbs_avx2(const sf_limb_terms *terms)
{
    if (terms->has_remainders)
        generic_add_limbs(terms);
    else if (terms->run_count > 0)
        add_runs(terms);
    else if (terms->has_one_frame)
        add_singly(terms, true);
    else
        add_singly(terms, false);
}
