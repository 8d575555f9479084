#include <immintrin.h>
#include <math.h>

#include "kernels/sets.h"

enum { FAN = 16 };

/* How many of sixteen cuts are at or below x. */
static inline size_t count_below(const double *cuts, __m256d x)
{
    __m256i below[4];
    for (size_t i = 0; i < 4; i++)
        below[i] = _mm256_castpd_si256(_mm256_cmp_pd(_mm256_loadu_pd(cuts + 4 * i), x, _CMP_LE_OQ));
    const __m256i halves = _mm256_packs_epi32(_mm256_blend_epi32(below[0], below[1], 0xaa),
                                              _mm256_blend_epi32(below[2], below[3], 0xaa));
    return (size_t)__builtin_popcount((unsigned)_mm256_movemask_epi8(halves)) / 2;
}

/* A search of two steps, each among sixteen. */
void sf_bin_avx2(const double *values, size_t padded, const double *cuts, uint8_t *restrict bins)
{
    double lasts[FAN];
    for (size_t i = 0; i < FAN; i++) lasts[i] = cuts[FAN * i + FAN - 1];
    for (size_t r = 0; r < padded; r++)
        bins[r] = isnan(*lasts)
                      ? 0
                      : (uint8_t)(FAN * count_below(lasts, _mm256_broadcast_sd(values + r)));
    for (size_t r = 0; r < padded; r++)
        bins[r] = (uint8_t)(bins[r] + count_below(cuts + bins[r], _mm256_broadcast_sd(values + r)) +
                            (size_t)!isnan(values[r]));
}
