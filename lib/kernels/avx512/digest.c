#include <immintrin.h>

#include "kernels/generic/digest.h"
#include "kernels/sets.h"

uint64_t sf_digest_avx512(const double *values, const uint64_t *keys, size_t count)
{
    __m512i sums = _mm512_setzero_si512();
    size_t r = 0;
    for (; r + SF_LANES <= count; r += SF_LANES) {
        const __m512d x = _mm512_loadu_pd(values + r);
        const __m512d plain =
            _mm512_mask_mov_pd(x, _mm512_cmp_pd_mask(x, x, _CMP_UNORD_Q), _mm512_set1_pd(NAN));
        const __m512i words =
            _mm512_xor_si512(_mm512_castpd_si512(plain), _mm512_loadu_si512(keys + r));
        const __m512i swapped = _mm512_rol_epi64(words, 32);
        sums = _mm512_add_epi64(sums, _mm512_add_epi64(_mm512_mul_epu32(words, swapped), swapped));
    }
    uint64_t lanes[SF_LANES], sum = generic_digest(values + r, keys + r, count - r);
    _mm512_storeu_si512(lanes, sums);
    for (size_t lane = 0; lane < SF_LANES; lane++) sum += lanes[lane];
    return sum;
}
