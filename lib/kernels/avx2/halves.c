#include <immintrin.h>

#include "kernels/generic/halves.h"
#include "kernels/sets.h"

void sf_widen_halves_avx2(const char *halves, size_t count, char *singles)
{
    const size_t whole = count / 8 * 8;
    for (size_t i = 0; i < whole; i += 8) {
        const __m256 values = _mm256_cvtph_ps(_mm_loadu_si128((const void *)(halves + 2 * i)));
        const __m256i is_nan = _mm256_castps_si256(_mm256_cmp_ps(values, values, _CMP_UNORD_Q));
        _mm256_storeu_si256(
            (void *)(singles + 4 * i),
            _mm256_or_si256(_mm256_castps_si256(values), _mm256_srli_epi32(is_nan, 1)));
    }
    generic_widen_halves(halves + 2 * whole, count - whole, singles + 4 * whole);
}
