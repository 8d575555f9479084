/* Five steps of a binary search in floats, eight values at a time, find the group of eight cuts
 * that each value is then compared with in doubles. */
#include <immintrin.h>
#include <math.h>

#include "kernels/generic/trees/bin.h"
#include "kernels/sets.h"

enum { GROUP = 8, GROUPS = SF_MAX_BINS / GROUP, STEPS = 5, BATCH = 256, MOST_VECTORS = 4 };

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

static inline __m256 round_values(const guide *self, const double *values)
{
    return _mm256_set_m128(_mm256_cvtpd_ps(_mm256_loadu_pd(values + 4) - self->origin),
                           _mm256_cvtpd_ps(_mm256_loadu_pd(values) - self->origin));
}

/* Of the cuts that a step may ask for. The quicker permutation serves for up to four. */
SF_SPECIALISED __m256 look_up(const guide *self, size_t step, __m256i index)
{
    const float *lasts = self->lasts[step];
    if (step < 3) return _mm256_permutevar_ps(_mm256_broadcast_ps((const void *)lasts), index);
    const __m256 first = _mm256_permutevar8x32_ps(_mm256_loadu_ps(lasts), index);
    if (step == 3) return first;
    return _mm256_blendv_ps(first, _mm256_permutevar8x32_ps(_mm256_loadu_ps(lasts + 8), index),
                            _mm256_castsi256_ps(_mm256_slli_epi32(index, 28)));
}

/* Sets the first cut of each value's group. Several searches go side by side, since each step must
 * wait for the one before. */
SF_SPECIALISED void find_groups(size_t vectors, const guide *self, const double *values,
                                uint32_t *firsts)
{
    __m256 x[MOST_VECTORS];
    __m256i below[MOST_VECTORS] = {0};
    for (size_t v = 0; v < vectors; v++) x[v] = round_values(self, values + SF_LANES * v);
#pragma GCC unroll 5
    for (size_t step = 0; step < STEPS; step++) {
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; v++) {
            const __m256 is_past = _mm256_cmp_ps(look_up(self, step, below[v]), x[v], _CMP_LT_OQ);
            below[v] = _mm256_sub_epi32(_mm256_add_epi32(below[v], below[v]),
                                        _mm256_castps_si256(is_past));
        }
    }
    for (size_t v = 0; v < vectors; v++)
        _mm256_storeu_si256((__m256i *)firsts + v, _mm256_slli_epi32(below[v], 3));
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
    size_t done = 0;
    for (; count - done >= (size_t)SF_LANES * MOST_VECTORS; done += (size_t)SF_LANES * MOST_VECTORS)
        find_groups(MOST_VECTORS, self, values + done, firsts + done);
    for (; done < count; done += SF_LANES) find_groups(1, self, values + done, firsts + done);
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
