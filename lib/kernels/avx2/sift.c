#include <immintrin.h>

#include "kernels/generic/keys.h"
#include "kernels/sets.h"

enum { GROUP = 64 };

/* Four keys as from sf_key_of, shifted. */
static inline __m256 slices_of(const double *values, __m128i shift)
{
    const __m256i bits =
        _mm256_castpd_si256(_mm256_add_pd(_mm256_loadu_pd(values), _mm256_setzero_pd()));
    const __m256i flips = _mm256_or_si256(_mm256_cmpgt_epi64(_mm256_setzero_si256(), bits),
                                          _mm256_set1_epi64x(INT64_MIN));
    return _mm256_castsi256_ps(_mm256_srl_epi64(_mm256_xor_si256(bits, flips), shift));
}

/* In each lane, `one` where that bit of the hole is set, and else `zero`. */
static inline __m256 choose(__m256 zero, __m256 one, __m256i holes, int bit)
{
    return _mm256_blendv_ps(zero, one, _mm256_castsi256_ps(_mm256_slli_epi32(holes, 31 - bit)));
}

/* A bit for each of eight values that passes. */
static inline uint64_t sift_eight(const double *values, __m128i shift, const __m256 open[4])
{
    const __m256 mixed =
        _mm256_shuffle_ps(slices_of(values, shift), slices_of(values + 4, shift), 0x88);
    const __m256i holes = _mm256_permute4x64_epi64(_mm256_castps_si256(mixed), 0xd8);
    const __m256i word = _mm256_srli_epi32(holes, 5);
    __m256 quarters[4];
    for (size_t q = 0; q < 4; q++) quarters[q] = _mm256_permutevar8x32_ps(open[q], word);
    const __m256 words = choose(choose(quarters[0], quarters[1], holes, 8),
                                choose(quarters[2], quarters[3], holes, 8), holes, 9);
    const __m256i to_sign = _mm256_andnot_si256(holes, _mm256_set1_epi32(31));
    return (uint64_t)_mm256_movemask_ps(
        _mm256_castsi256_ps(_mm256_sllv_epi32(_mm256_castps_si256(words), to_sign)));
}

/* The smallest sieve fits four registers. */
size_t sf_sift_avx2(const double *values, size_t count, sf_sieve sieve, uint32_t *rows)
{
    if (sieve.holes != SF_FEWEST_HOLES) return generic_sift(values, count, sieve, rows);
    __m256 open[4];
    memcpy(open, sieve.open, sizeof open);
    const __m128i shift = _mm_cvtsi32_si128(sieve.shift);
    size_t kept = 0, r = 0;
    for (; r + GROUP <= count; r += GROUP) {
        uint64_t passed = 0;
        for (size_t i = 0; i < GROUP; i += 8)
            passed |= sift_eight(values + r + i, shift, open) << i;
        for (; passed; passed &= passed - 1)
            rows[kept++] = (uint32_t)r + (uint32_t)__builtin_ctzll(passed);
    }
    const size_t all = kept + generic_sift(values + r, count - r, sieve, rows + kept);
    for (; kept < all; kept++) rows[kept] += (uint32_t)r;
    return all;
}
