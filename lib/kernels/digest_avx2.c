#include <immintrin.h>

#include "kernels/generic/digest.h"
#include "kernels/sets.h"

uint64_t sf_digest_avx2(const double *values, const uint64_t *keys, size_t count)
{
    const size_t whole = count / 4 * 4;
    __m256i sums = _mm256_setzero_si256();
    for (size_t r = 0; r < whole; r += 4) {
        const __m256d x = _mm256_loadu_pd(values + r),
                      plain = _mm256_blendv_pd(x, _mm256_set1_pd(NAN),
                                               _mm256_cmp_pd(x, x, _CMP_UNORD_Q));
        const __m256i words = _mm256_xor_si256(_mm256_castpd_si256(plain),
                                               _mm256_loadu_si256((const void *)(keys + r)));
        const __m256i swapped = _mm256_shuffle_epi32(words, 0xb1);
        sums = _mm256_add_epi64(sums, _mm256_add_epi64(_mm256_mul_epu32(words, swapped), swapped));
    }
    uint64_t lanes[4];
    _mm256_storeu_si256((void *)lanes, sums);
    return lanes[0] + lanes[1] + lanes[2] + lanes[3] +
           generic_digest(values + whole, keys + whole, count - whole);
}
