#include <immintrin.h>

#include "kernels/sets.h"

/* Four pairs as floats. `bias` holds 2³¹, so that each number is its high half times 2³², plus its
 * low half less 2³¹; for a small number the first part is then 0, and nothing cancels. */
static inline __m256 load_four(const sf_pair *pairs, __m256i bias)
{
    const __m256i *stored = (const void *)pairs;
    const __m256 a = _mm256_castsi256_ps(_mm256_add_epi64(_mm256_loadu_si256(stored), bias)),
                 b = _mm256_castsi256_ps(_mm256_add_epi64(_mm256_loadu_si256(stored + 1), bias));
    const __m256i high = _mm256_castps_si256(_mm256_shuffle_ps(a, b, 0xdd)),
                  low = _mm256_xor_si256(_mm256_castps_si256(_mm256_shuffle_ps(a, b, 0x88)),
                                         _mm256_set1_epi32(INT32_MIN));
    return _mm256_fmadd_ps(_mm256_cvtepi32_ps(high), _mm256_set1_ps(0x1p32F),
                           _mm256_cvtepi32_ps(low));
}

/* In a store, the sums that will be written next lie just beyond these. */
static inline void prefetch_next_feature(const sf_pair *group)
{
    const uintptr_t ahead = (uintptr_t)group + SF_MAX_BINS * sizeof *group;
    for (size_t at = 0; at < SF_CUT_GROUP * sizeof *group; at += 64)
        __builtin_prefetch((const void *)(ahead + at), 1); /* NOLINT(performance-no-int-to-ptr) */
}

/* The last group may also pass for what lies beyond the cuts. */
uint32_t sf_screen_cuts_avx2(sf_cuts cuts, const sf_cut_screen *screen)
{
    const int64_t half = INT64_C(1) << 31, g_bias = half - cuts.offset.g,
                  h_bias = half - cuts.offset.h;
    const __m256i bias = _mm256_setr_epi64x(g_bias, h_bias, g_bias, h_bias);
    const __m256 g_scale = _mm256_set1_ps(screen->g_scale),
                 h_scale = _mm256_set1_ps(screen->h_scale), h_base = _mm256_set1_ps(screen->h_base),
                 slope = _mm256_set1_ps(screen->slope), bar = _mm256_set1_ps(screen->bar),
                 least_balance = _mm256_set1_ps(screen->least_balance),
                 slack = _mm256_set1_ps(SF_SCREEN_SLACK);
    uint32_t passed = 0;
    for (size_t first = 0; first < cuts.count; first += SF_CUT_GROUP) {
        prefetch_next_feature(cuts.running + first);
        const __m256 front = load_four(cuts.running + first, bias),
                     back = load_four(cuts.running + first + 4, bias);
        const __m256 g = _mm256_mul_ps(_mm256_shuffle_ps(front, back, 0x88), g_scale),
                     a = _mm256_fmadd_ps(_mm256_shuffle_ps(front, back, 0xdd), h_scale, h_base);
        const __m256 p = _mm256_fnmadd_ps(a, a, a), d = _mm256_fnmadd_ps(a, slope, g);
        const __m256 passes = _mm256_and_ps(
            _mm256_cmp_ps(p, least_balance, _CMP_GE_OQ),
            _mm256_cmp_ps(_mm256_fmadd_ps(d, d, slack), _mm256_mul_ps(p, bar), _CMP_GE_OQ));
        passed |= (uint32_t)(_mm256_movemask_ps(passes) != 0) << first / SF_CUT_GROUP;
    }
    return passed;
}
