#include <immintrin.h>

#include "kernels/sets.h"

/* A shift by 64 bits or more, or by a negative number, gives 0. */
bool sf_add_digits_avx512(sf_weighted_cells cells, const int32_t *indices, const double *weights,
                          size_t count, const sf_digit_cut *cut)
{
    const __m512i powers = _mm512_loadu_si512(cut->powers), masks = _mm512_loadu_si512(cut->masks),
                  bases =
                      _mm512_add_epi64(_mm512_loadu_si512(cut->lowest), _mm512_set1_epi64(1075)),
                  zero = _mm512_setzero_si512(), full = _mm512_set1_epi64(SF_FULL_DIGIT),
                  leading = _mm512_set1_epi64(INT64_C(1) << 52),
                  fraction = _mm512_set1_epi64((INT64_C(1) << 52) - 1);
    const __mmask8 has_weight = _mm512_cmpgt_epi64_mask(powers, zero),
                   has_square = _mm512_cmpgt_epi64_mask(powers, _mm512_set1_epi64(1));
    __m512i seen = zero;
    for (size_t r = 0; r < count; r++) {
        __builtin_prefetch(sf_weighted_cell(cells, indices[r + SF_LOOKAHEAD]), 1);
        int64_t *words = sf_weighted_cell(cells, indices[r]);
        const __m512d weight =
            _mm512_mask_mov_pd(_mm512_set1_pd(1), has_weight, _mm512_set1_pd(weights[r]));
        const __m512i bits =
            _mm512_castpd_si512(_mm512_mask_mul_pd(weight, has_square, weight, weight));
        const __m512i mantissa = _mm512_or_si512(_mm512_and_si512(bits, fraction), leading),
                      exponent = _mm512_srli_epi64(_mm512_add_epi64(bits, bits), 53);
        const __m512i moved =
            _mm512_or_si512(_mm512_sllv_epi64(mantissa, _mm512_sub_epi64(exponent, bases)),
                            _mm512_srlv_epi64(mantissa, _mm512_sub_epi64(bases, exponent)));
        const __m512i size = _mm512_and_si512(moved, masks),
                      digits = _mm512_mask_sub_epi64(size, _mm512_movepi64_mask(bits), zero, size),
                      sums = _mm512_add_epi64(_mm512_loadu_si512(words), digits);
        _mm512_storeu_si512(words, sums);
        seen = _mm512_or_si512(seen, _mm512_add_epi64(sums, full));
    }
    return (uint64_t)_mm512_reduce_or_epi64(seen) >= 2 * SF_FULL_DIGIT;
}
