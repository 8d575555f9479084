#include <immintrin.h>

#include "kernels/generic/lanes.h"
#include "kernels/sets.h"

/* Pairs `first` and `first` + 1 of a group of `count`, or zeros in their place. */
SF_SPECIALISED __m256i load_two(const sf_pair *group, int64_t first, int64_t count)
{
    if (count == SF_CUT_GROUP) return _mm256_loadu_si256((const void *)(group + first));
    const __m256i places = _mm256_setr_epi64x(first, first, first + 1, first + 1);
    return _mm256_maskload_epi64((const void *)(group + first),
                                 _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), places));
}

/* Four pairs as floats. `bias` holds 2³¹, so that each number is its high half times 2³², plus its
 * low half less 2³¹; for a small number the first part is then 0, and nothing cancels. */
SF_SPECIALISED __m256 load_four(const sf_pair *group, int64_t first, int64_t count, __m256i bias)
{
    const __m256 a = _mm256_castsi256_ps(_mm256_add_epi64(load_two(group, first, count), bias)),
                 b = _mm256_castsi256_ps(_mm256_add_epi64(load_two(group, first + 2, count), bias));
    const __m256i high = _mm256_castps_si256(_mm256_shuffle_ps(a, b, 0xdd)),
                  low = _mm256_xor_si256(_mm256_castps_si256(_mm256_shuffle_ps(a, b, 0x88)),
                                         _mm256_set1_epi32(INT32_MIN));
    return _mm256_fmadd_ps(_mm256_cvtepi32_ps(high), _mm256_set1_ps(0x1p32F),
                           _mm256_cvtepi32_ps(low));
}

SF_SPECIALISED uint32_t any_passes(const sf_pair *group, size_t count, __m256i bias,
                                   sf_cut_screen screen)
{
    const __m256 front = load_four(group, 0, (int64_t)count, bias),
                 back = load_four(group, 4, (int64_t)count, bias);
    const __m256 g = _mm256_shuffle_ps(front, back, 0x88) * screen.g_scale,
                 a = _mm256_fmadd_ps(_mm256_shuffle_ps(front, back, 0xdd),
                                     _mm256_set1_ps(screen.h_scale), _mm256_set1_ps(screen.h_base));
    const __m256 p = _mm256_fnmadd_ps(a, a, a),
                 d = _mm256_fnmadd_ps(a, _mm256_set1_ps(screen.slope), g);
    return _mm256_movemask_ps(
               _mm256_and_ps(_mm256_cmp_ps(p, _mm256_set1_ps(screen.least_balance), _CMP_GE_OQ),
                             _mm256_cmp_ps(_mm256_fmadd_ps(d, d, _mm256_set1_ps(SF_SCREEN_SLACK)),
                                           p * screen.bar, _CMP_GE_OQ))) != 0;
}

/* A last group that is not full may also pass for the zeros that fill it. */
uint32_t sf_screen_cuts_avx2(sf_cuts cuts, const sf_cut_screen *screen)
{
    const int64_t half = INT64_C(1) << 31, g_bias = half - cuts.offset.g,
                  h_bias = half - cuts.offset.h;
    const __m256i bias = _mm256_setr_epi64x(g_bias, h_bias, g_bias, h_bias);
    const size_t groups = cuts.count / SF_CUT_GROUP, rest = cuts.count % SF_CUT_GROUP;
    const sf_pair *group = cuts.running;
    uint32_t passed = 0;
    for (size_t i = 0; i < groups; i++, group += SF_CUT_GROUP)
        passed |= any_passes(group, SF_CUT_GROUP, bias, *screen) << i;
    return rest ? passed | any_passes(group, rest, bias, *screen) << groups : passed;
}
