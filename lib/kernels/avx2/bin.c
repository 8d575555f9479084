/* Five steps of a binary search in floats, eight values at a time, find the group of eight cuts
 * that each value is then compared with in doubles. */
#include <immintrin.h>
#include <math.h>

#include "kernels/generic/bin.h"
#include "kernels/sets.h"

enum { GROUP = 8, GROUPS = SF_MAX_BINS / GROUP, STEPS = 5, BATCH = 256 };

typedef struct {
    double origin;                  /* is taken from all numbers before they are rounded */
    float lasts[STEPS][GROUPS / 2]; /* of the groups, by the step that asks for them */
} guide;

/* Fails if floats cannot tell some group's last cut from the next. Otherwise a value that rounds
 * to no more than that cut is below the next, and needs no later group. */
static bool make_guide(const double *cuts, guide *self)
{
    self->origin = cuts[0] > 0 ? cuts[0] : 0;
    for (size_t step = 0; step < STEPS; step++) {
        const size_t gap = (size_t)SF_MAX_BINS >> step;
        for (size_t i = 0; i * gap < SF_MAX_BINS; i++) {
            const double *last = cuts + i * gap + gap / 2 - 1;
            const __m128 pair = _mm_cvtpd_ps(_mm_loadu_pd(last) - self->origin);
            if (pair[0] == pair[1]) return false;
            self->lasts[step][i] = pair[0];
        }
    }
    return true;
}

static inline __m256i find_groups(const guide *self, const double *values)
{
    const __m256 x = _mm256_set_m128(_mm256_cvtpd_ps(_mm256_loadu_pd(values + 4) - self->origin),
                                     _mm256_cvtpd_ps(_mm256_loadu_pd(values) - self->origin));
    __m256i below = _mm256_setzero_si256();
#pragma GCC unroll 5
    for (size_t step = 0; step < STEPS; step++) {
        const float *lasts = self->lasts[step];
        /* The quicker permutation serves for up to four. */
        __m256 last = step < 3
                          ? _mm256_permutevar_ps(_mm256_broadcast_ps((const void *)lasts), below)
                          : _mm256_permutevar8x32_ps(_mm256_loadu_ps(lasts), below);
        if (step == STEPS - 1)
            last =
                _mm256_blendv_ps(last, _mm256_permutevar8x32_ps(_mm256_loadu_ps(lasts + 8), below),
                                 _mm256_castsi256_ps(_mm256_slli_epi32(below, 28)));
        below = _mm256_sub_epi32(_mm256_add_epi32(below, below),
                                 _mm256_castps_si256(_mm256_cmp_ps(last, x, _CMP_LT_OQ)));
    }
    return below;
}

/* How many of a group's cuts are at or below the value. */
static inline unsigned count_below(const double *cuts, const double *value)
{
    const __m256d x = _mm256_broadcast_sd(value);
    const __m256d first = _mm256_cmp_pd(x, _mm256_loadu_pd(cuts), _CMP_GE_OQ),
                  second = _mm256_cmp_pd(x, _mm256_loadu_pd(cuts + 4), _CMP_GE_OQ);
    const __m256 both = _mm256_blend_ps(_mm256_castpd_ps(first), _mm256_castpd_ps(second), 0xaa);
    return (unsigned)__builtin_popcount((unsigned)_mm256_movemask_ps(both));
}

static inline void bin_batch(const guide *self, const double *values, size_t count,
                             const double *cuts, uint8_t *restrict bins)
{
    uint32_t firsts[BATCH];
    for (size_t r = 0; r < count; r += SF_LANES)
        _mm256_storeu_si256((void *)(firsts + r),
                            _mm256_slli_epi32(find_groups(self, values + r), 3));
    for (size_t r = 0; r < count; r += SF_LANES)
#pragma GCC unroll 8
        for (size_t i = r; i < r + SF_LANES; i++)
            bins[i] = (uint8_t)count_below(cuts + firsts[i], values + i);
    for (size_t r = 0; r < count; r++)
        bins[r] = (uint8_t)(bins[r] + firsts[r] + (uint32_t)!isnan(values[r]));
}

void sf_bin_avx2(const double *values, size_t padded, const double *cuts, uint8_t *restrict bins)
{
    guide search = {0};
    if (!make_guide(cuts, &search)) {
        generic_bin(values, padded, cuts, bins);
        return;
    }
    for (size_t r = 0; r < padded; r += BATCH)
        bin_batch(&search, values + r, padded - r < BATCH ? padded - r : BATCH, cuts, bins + r);
}
