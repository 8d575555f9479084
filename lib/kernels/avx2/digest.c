#include <immintrin.h>

#include "kernels/generic/digest.h"
#include "kernels/sets.h"

static inline __m256i hash_four(__m256d values, const uint64_t *keys)
{
    const __m256i words =
        _mm256_xor_si256(_mm256_castpd_si256(values), _mm256_loadu_si256((const void *)keys));
    const __m256i swapped = _mm256_shuffle_epi32(words, 0xb1);
    return _mm256_add_epi64(_mm256_mul_epu32(words, swapped), swapped);
}

static inline __m256d with_plain_nan(__m256d x)
{
    return _mm256_blendv_pd(x, _mm256_set1_pd(NAN), _mm256_cmp_pd(x, x, _CMP_UNORD_Q));
}

/* Up to the first NaN, no value needs changing. */
uint64_t sf_digest_avx2(const double *values, const uint64_t *keys, size_t count)
{
    __m256i sums = _mm256_setzero_si256();
    size_t r = 0;
    for (; r + 16 <= count; r += 16) {
        __m256d x[4];
        for (size_t k = 0; k < 4; k++) x[k] = _mm256_loadu_pd(values + r + 4 * k);
        if (_mm256_movemask_pd(_mm256_or_pd(_mm256_cmp_pd(x[0], x[1], _CMP_UNORD_Q),
                                            _mm256_cmp_pd(x[2], x[3], _CMP_UNORD_Q))))
            break;
        for (size_t k = 0; k < 4; k++)
            sums = _mm256_add_epi64(sums, hash_four(x[k], keys + r + 4 * k));
    }
    for (; r + 4 <= count; r += 4)
        sums = _mm256_add_epi64(sums,
                                hash_four(with_plain_nan(_mm256_loadu_pd(values + r)), keys + r));
    uint64_t lanes[4];
    _mm256_storeu_si256((void *)lanes, sums);
    return lanes[0] + lanes[1] + lanes[2] + lanes[3] +
           generic_digest(values + r, keys + r, count - r);
}
