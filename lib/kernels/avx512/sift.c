#include <immintrin.h>

#include "kernels/generic/keys.h"
#include "kernels/sets.h"

enum { GROUP = 2 * SF_LANES, RUN = 64 * GROUP };

/* As sf_key_of. */
static inline __m512i keys_of(const double *values)
{
    const __m512i bits =
        _mm512_castpd_si512(_mm512_add_pd(_mm512_loadu_pd(values), _mm512_setzero_pd()));
    return bits ^ (_mm512_srai_epi64(bits, 63) | _mm512_set1_epi64(INT64_MIN));
}

static inline __mmask16 sift_group(const double *values, const sf_sieve *sieve,
                                   const __m512i open[2])
{
    __m512i slices[2];
    __mmask8 in_band[2];
    for (size_t half = 0; half < 2; half++) {
        const __m512i keys = keys_of(values + half * SF_LANES);
        slices[half] = _mm512_srlv_epi64(keys, _mm512_set1_epi64(sieve->shift));
        in_band[half] =
            _mm512_cmplt_epu64_mask(_mm512_sub_epi64(keys, _mm512_set1_epi64((int64_t)sieve->band)),
                                    _mm512_set1_epi64((int64_t)sieve->band_keys));
    }
    const __m512i holes = _mm512_permutex2var_epi32(
        slices[0], _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30),
        slices[1]);
    const __m512i word =
        _mm512_srli_epi32(holes & _mm512_set1_epi32((int32_t)(sieve->holes - 1)), 5);
    const __m512i words = sieve->holes == SF_FEWEST_HOLES
                              ? _mm512_permutex2var_epi32(open[0], word, open[1])
                              : _mm512_i32gather_epi32(word, sieve->open, sizeof(int32_t));
    return _mm512_test_epi32_mask(_mm512_rorv_epi32(words, holes), _mm512_set1_epi32(1)) |
           _mm512_kunpackb(in_band[1], in_band[0]);
}

/* The smallest sieve fits two registers. The masks come first, since a store whose place depends on
 * the last test may hold up the next load. */
size_t sf_sift_avx512(const double *values, size_t count, sf_sieve sieve, uint32_t *rows)
{
    const __m512i open[2] = {_mm512_loadu_si512(sieve.open),
                             _mm512_loadu_si512(sieve.open + SF_LANES)};
    __m512i numbers = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const size_t whole = count / GROUP * GROUP;
    size_t kept = 0;
    for (size_t first = 0; first < whole; first += RUN) {
        const size_t groups = (whole - first < RUN ? whole - first : RUN) / GROUP;
        uint16_t masks[RUN / GROUP];
        for (size_t i = 0; i < groups; i++)
            masks[i] = sift_group(values + first + i * GROUP, &sieve, open);
        for (size_t i = 0; i < groups; i++) {
            _mm512_storeu_si512(rows + kept, _mm512_maskz_compress_epi32(masks[i], numbers));
            kept += (size_t)__builtin_popcount(masks[i]);
            numbers = _mm512_add_epi32(numbers, _mm512_set1_epi32(GROUP));
        }
    }
    return kept + sift_from(values, whole, count, sieve, rows + kept);
}
