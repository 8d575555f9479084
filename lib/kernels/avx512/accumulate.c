#include <immintrin.h>

#include "kernels/sets.h"

enum { VECTOR = 8 };

/* Each word plus all below it. */
static inline __m512i add_lower(__m512i words)
{
    const __m512i zero = _mm512_setzero_si512();
    words = _mm512_add_epi64(words, _mm512_alignr_epi64(words, zero, VECTOR - 1));
    words = _mm512_add_epi64(words, _mm512_alignr_epi64(words, zero, VECTOR - 2));
    return _mm512_add_epi64(words, _mm512_alignr_epi64(words, zero, VECTOR - 4));
}

void sf_accumulate_avx512(uint64_t *bins, size_t count, uint64_t *running)
{
    const __m512i zero = _mm512_setzero_si512(), last = _mm512_set1_epi64(VECTOR - 1);
    __m512i before = zero;
    size_t k = 0;
    for (; k + VECTOR <= count; k += VECTOR) {
        const __m512i sums = add_lower(_mm512_loadu_si512(bins + k));
        _mm512_storeu_si512(bins + k, zero);
        _mm512_storeu_si512(running + k, _mm512_add_epi64(before, sums));
        before = _mm512_add_epi64(before, _mm512_permutexvar_epi64(last, sums));
    }
    for (uint64_t sum = (uint64_t)before[0]; k < count; k++) {
        running[k] = sum += bins[k];
        bins[k] = 0;
    }
}
