#include <immintrin.h>

#include "kernels/generic/lanes.h"
#include "kernels/sets.h"

/* Entry `index` of `count` doubles held in registers; count is a power of two, up to 128. */
SF_SPECIALISED __m512d look_up(const double *table, size_t count, __m512i index)
{
    if (count == 1) return _mm512_set1_pd(*table);
    if (count <= 8) return _mm512_permutexvar_pd(index, _mm512_load_pd(table));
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

enum { STEPS = 8, MOST_VECTORS = 8 };

/* The cuts, by the step of a binary search that asks for them. */
typedef struct {
    _Alignas(64) double of[STEPS][SF_MAX_BINS / 2];
} step_cuts;

/* Several searches go side by side, since each step must wait for the one before. */
SF_SPECIALISED void bin_vectors(size_t vectors, const step_cuts *cuts, const double *values,
                                uint8_t *bins)
{
    const __m512i one = _mm512_set1_epi64(1);
    __m512d x[MOST_VECTORS];
    __m512i below[MOST_VECTORS] = {0};
    for (size_t v = 0; v < vectors; v++) x[v] = _mm512_loadu_pd(values + 8 * v);
#pragma GCC unroll 8
    for (size_t step = 0; step < STEPS; step++) {
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; v++) {
            const __m512d cut = look_up(cuts->of[step], (size_t)1 << step, below[v]);
            const __m512i twice = _mm512_add_epi64(below[v], below[v]);
            below[v] =
                _mm512_mask_add_epi64(twice, _mm512_cmp_pd_mask(cut, x[v], _CMP_LE_OQ), twice, one);
        }
    }
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++) {
        const __mmask8 is_number = _mm512_cmp_pd_mask(x[v], x[v], _CMP_ORD_Q);
        _mm_storel_epi64((void *)(bins + 8 * v),
                         _mm512_cvtepi64_epi8(_mm512_maskz_add_epi64(is_number, below[v], one)));
    }
}

/* A binary search in which permutes take the place of gathers. */
void sf_bin_avx512(const double *values, size_t padded, const double *cuts, uint8_t *bins)
{
    step_cuts sorted;
#pragma GCC unroll 8
    for (size_t step = 0; step < STEPS; step++) {
        const size_t gap = (size_t)SF_MAX_BINS >> step;
        for (size_t i = 0; i < 8 || i * gap < SF_MAX_BINS; i++)
            sorted.of[step][i] = cuts[(i * gap + gap / 2 - 1) % SF_MAX_BINS];
    }
    size_t r = 0;
    for (; padded - r >= (size_t)8 * MOST_VECTORS; r += (size_t)8 * MOST_VECTORS)
        bin_vectors(MOST_VECTORS, &sorted, values + r, bins + r);
    for (; r < padded; r += 8) bin_vectors(1, &sorted, values + r, bins + r);
}
