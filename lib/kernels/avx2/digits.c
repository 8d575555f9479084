#include <immintrin.h>

#include "kernels/sets.h"

/* Half of a cut. */
typedef struct {
    __m256d has_weight, has_square;
    __m256i masks, bases;
} half_cut;

static inline half_cut half_of(const sf_digit_cut *cut, size_t first)
{
    const __m256i powers = _mm256_loadu_si256((const void *)(cut->powers + first));
    return (half_cut){_mm256_castsi256_pd(_mm256_cmpgt_epi64(powers, _mm256_setzero_si256())),
                      _mm256_castsi256_pd(_mm256_cmpgt_epi64(powers, _mm256_set1_epi64x(1))),
                      _mm256_loadu_si256((const void *)(cut->masks + first)),
                      _mm256_add_epi64(_mm256_loadu_si256((const void *)(cut->lowest + first)),
                                       _mm256_set1_epi64x(1075))};
}

/* Returns the sums plus SF_FULL_DIGIT. A shift by 64 bits or more, or by a negative number, gives
 * 0.
 */
static inline __m256i add_half(int64_t *words, __m256d weight, half_cut cut)
{
    const __m256d one = _mm256_set1_pd(1);
    const __m256i bits =
        _mm256_castpd_si256(_mm256_mul_pd(_mm256_blendv_pd(one, weight, cut.has_weight),
                                          _mm256_blendv_pd(one, weight, cut.has_square)));
    const __m256i mantissa =
        _mm256_or_si256(_mm256_and_si256(bits, _mm256_set1_epi64x((INT64_C(1) << 52) - 1)),
                        _mm256_set1_epi64x(INT64_C(1) << 52));
    const __m256i exponent = _mm256_srli_epi64(_mm256_add_epi64(bits, bits), 53),
                  negative = _mm256_cmpgt_epi64(_mm256_setzero_si256(), bits);
    const __m256i moved =
        _mm256_or_si256(_mm256_sllv_epi64(mantissa, _mm256_sub_epi64(exponent, cut.bases)),
                        _mm256_srlv_epi64(mantissa, _mm256_sub_epi64(cut.bases, exponent)));
    const __m256i digits =
        _mm256_sub_epi64(_mm256_xor_si256(_mm256_and_si256(moved, cut.masks), negative), negative);
    const __m256i sums = _mm256_add_epi64(_mm256_loadu_si256((void *)words), digits);
    _mm256_storeu_si256((void *)words, sums);
    return _mm256_add_epi64(sums, _mm256_set1_epi64x(SF_FULL_DIGIT));
}

bool sf_add_digits_avx2(sf_weighted_cells cells, const int32_t *indices, const double *weights,
                        size_t count, const sf_digit_cut *cut)
{
    const half_cut first = half_of(cut, 0), second = half_of(cut, 4);
    __m256i seen = _mm256_setzero_si256();
    for (size_t r = 0; r < count; r++) {
        __builtin_prefetch(sf_weighted_cell(cells, indices[r + SF_LOOKAHEAD]), 1);
        int64_t *words = sf_weighted_cell(cells, indices[r]);
        const __m256d weight = _mm256_set1_pd(weights[r]);
        seen = _mm256_or_si256(seen, add_half(words, weight, first));
        seen = _mm256_or_si256(seen, add_half(words + 4, weight, second));
    }
    return !_mm256_testz_si256(seen, _mm256_set1_epi64x(-2 * (int64_t)SF_FULL_DIGIT));
}
