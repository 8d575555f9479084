#include <immintrin.h>

#include "kernels/generic/keys.h"
#include "kernels/sets.h"

enum { GROUP = 64 };

/* Four keys as from sf_key_of. */
static inline __m256i keys_of(const double *values)
{
    const __m256i bits =
        _mm256_castpd_si256(_mm256_add_pd(_mm256_loadu_pd(values), _mm256_setzero_pd()));
    const __m256i flips = _mm256_or_si256(_mm256_cmpgt_epi64(_mm256_setzero_si256(), bits),
                                          _mm256_set1_epi64x(INT64_MIN));
    return _mm256_xor_si256(bits, flips);
}

/* The keys' slices, and which are in the band. The comparison is signed, so both sides have their
 * top bit turned. */
static inline __m256 slices_of(const double *values, const sf_sieve *sieve, __m256i *in_band)
{
    const uint64_t top = UINT64_C(1) << 63;
    const __m256i keys = keys_of(values);
    *in_band = _mm256_cmpgt_epi64(
        _mm256_set1_epi64x((int64_t)(sieve->band_keys ^ top)),
        _mm256_sub_epi64(keys, _mm256_set1_epi64x((int64_t)(sieve->band ^ top))));
    return _mm256_castsi256_ps(_mm256_srl_epi64(keys, _mm_cvtsi32_si128(sieve->shift)));
}

/* In each lane, `one` where that bit of the hole is set, and else `zero`. */
static inline __m256 choose(__m256 zero, __m256 one, __m256i holes, int bit)
{
    return _mm256_blendv_ps(zero, one, _mm256_castsi256_ps(_mm256_slli_epi32(holes, 31 - bit)));
}

/* The 32 bits of the sieve around each hole. The smallest sieve fits four registers. */
static inline __m256i words_at(const sf_sieve *sieve, const __m256 open[4], __m256i holes)
{
    const __m256i word = _mm256_srli_epi32(holes, 5);
    if (sieve->holes != SF_FEWEST_HOLES)
        return _mm256_i32gather_epi32((const void *)sieve->open,
                                      word & _mm256_set1_epi32((int32_t)(sieve->holes / 32 - 1)),
                                      sizeof(int32_t));
    __m256 quarters[4];
    for (size_t q = 0; q < 4; q++) quarters[q] = _mm256_permutevar8x32_ps(open[q], word);
    return _mm256_castps_si256(choose(choose(quarters[0], quarters[1], holes, 8),
                                      choose(quarters[2], quarters[3], holes, 8), holes, 9));
}

/* A bit for each of eight values that passes. */
static inline uint64_t sift_eight(const double *values, const sf_sieve *sieve, const __m256 open[4])
{
    __m256i in_band[2];
    const __m256 mixed = _mm256_shuffle_ps(slices_of(values, sieve, &in_band[0]),
                                           slices_of(values + 4, sieve, &in_band[1]), 0x88);
    const __m256i holes = _mm256_permute4x64_epi64(_mm256_castps_si256(mixed), 0xd8);
    const __m256i to_sign = _mm256_andnot_si256(holes, _mm256_set1_epi32(31));
    const __m256i passed = _mm256_sllv_epi32(words_at(sieve, open, holes), to_sign);
    return (uint64_t)(_mm256_movemask_ps(_mm256_castsi256_ps(passed)) |
                      _mm256_movemask_pd(_mm256_castsi256_pd(in_band[0])) |
                      _mm256_movemask_pd(_mm256_castsi256_pd(in_band[1])) << 4);
}

size_t sf_sift_avx2(const double *values, size_t count, sf_sieve sieve, uint32_t *rows)
{
    __m256 open[4];
    memcpy(open, sieve.open, sizeof open);
    size_t kept = 0, r = 0;
    for (; r + GROUP <= count; r += GROUP) {
        uint64_t passed = 0;
        for (size_t i = 0; i < GROUP; i += 8)
            passed |= sift_eight(values + r + i, &sieve, open) << i;
        for (; passed; passed &= passed - 1)
            rows[kept++] = (uint32_t)r + (uint32_t)__builtin_ctzll(passed);
    }
    return kept + sift_from(values, r, count, sieve, rows + kept);
}
