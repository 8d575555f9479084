#include <immintrin.h>

#include "kernels/sets.h"

/* Entry `index` of `count` doubles held in registers; count is 16, 32, 64 or 128. */
static inline __attribute__((always_inline)) __m512d look_up(const double *table, size_t count,
                                                             __m512i index)
{
    __m512d found[8];
    for (size_t i = 0; i < count / 16; i++)
        found[i] = _mm512_permutex2var_pd(_mm512_load_pd(table + 16 * i), index,
                                          _mm512_load_pd(table + 16 * i + 8));
    for (size_t span = 16; span < count; span *= 2) {
        const __mmask8 upper = _mm512_test_epi64_mask(index, _mm512_set1_epi64((int64_t)span));
        for (size_t i = 0; i < count / span / 2; i++)
            found[i] = _mm512_mask_blend_pd(upper, found[2 * i], found[2 * i + 1]);
    }
    return found[0];
}

/* A binary search with the cuts regrouped by step, so that permutes take the place of gathers. */
void sf_bin_avx512(const double *values, size_t padded, const double *cuts, uint8_t *bins)
{
    enum { STEPS = 8 };
    _Alignas(64) double tables[STEPS][SF_MAX_BINS / 2];
    for (size_t step = 0; step < STEPS; step++) {
        const size_t gap = (size_t)SF_MAX_BINS >> step;
        for (size_t i = 0; i < 16 || i * gap < SF_MAX_BINS; i++)
            tables[step][i] = cuts[(i * gap + gap / 2 - 1) % SF_MAX_BINS];
    }

    const __m512i one = _mm512_set1_epi64(1);
    for (size_t r = 0; r < padded; r += 8) {
        const __m512d x = _mm512_loadu_pd(values + r);
        __m512i below = _mm512_setzero_si512();
#pragma GCC unroll 8
        for (size_t step = 0; step < STEPS; step++) {
            const __m512d cut = look_up(tables[step], step < 4 ? 16 : (size_t)1 << step, below);
            below = _mm512_add_epi64(below, below);
            below =
                _mm512_mask_add_epi64(below, _mm512_cmp_pd_mask(cut, x, _CMP_LE_OQ), below, one);
        }
        below = _mm512_maskz_add_epi64(_mm512_cmp_pd_mask(x, x, _CMP_ORD_Q), below, one);
        _mm_storel_epi64((void *)(bins + r), _mm512_cvtepi64_epi8(below));
    }
}
