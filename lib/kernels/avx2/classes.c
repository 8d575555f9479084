#include <immintrin.h>

#include "kernels/generic/lanes.h"
#include "kernels/sets.h"

enum { LONGEST_QUARTER = (SF_MOST_SPLITTERS + 1) / 4 };

/* −1 in each lane that has reached the splitter, or is NaN. */
static inline __m256i reached(__m256d x, __m256d splitter)
{
    return _mm256_castpd_si256(_mm256_cmp_pd(x, splitter, _CMP_NLT_UQ));
}

/* Three splitters tell the quarter of the slots, whose own are then looked up and tried in turn.
 * Both halves of a lane get the slot. */
SF_SPECIALISED __m256i find_slots(const __m256d *ends, const __m256d *within, int length, __m256d x)
{
    __m256i quarter = _mm256_setzero_si256();
    for (int q = 0; q < 3; q++) quarter = _mm256_sub_epi32(quarter, reached(x, ends[q]));
    const __m256i halves =
        _mm256_add_epi32(_mm256_add_epi32(quarter, quarter), _mm256_set1_epi64x(INT64_C(1) << 32));
    __m256i slots = _mm256_slli_epi32(quarter, __builtin_ctz((unsigned)length));
#pragma GCC unroll 7
    for (int k = 0; k < length - 1; k++) {
        const __m256 tested = _mm256_permutevar8x32_ps(_mm256_castpd_ps(within[k]), halves);
        slots = _mm256_sub_epi32(slots, reached(x, _mm256_castps_pd(tested)));
    }
    return slots;
}

SF_SPECIALISED sf_min_max add_slots(const double *values, size_t padded, const sf_classes *classes,
                                    int length, int32_t *buckets, uint8_t *mask)
{
    __m256d ends[3], within[LONGEST_QUARTER - 1];
    for (int q = 0; q < 3; q++) ends[q] = _mm256_set1_pd(classes->splitters[(q + 1) * length - 1]);
    for (int k = 0; k < length - 1; k++)
        for (int q = 0; q < 4; q++) within[k][q] = classes->splitters[q * length + k];
    const __m256i marked = _mm256_set1_epi32((int32_t)classes->marked);
    __m256d min = _mm256_set1_pd(INFINITY), max = _mm256_set1_pd(-INFINITY);
    for (size_t r = 0; r < padded; r += SF_LANES) {
        __m256 fours[2];
        for (size_t half = 0; half < 2; half++) {
            const __m256d x = _mm256_loadu_pd(values + r + 4 * half);
            min = _mm256_min_pd(x, min);
            max = _mm256_max_pd(x, max);
            fours[half] = _mm256_castsi256_ps(find_slots(ends, within, length, x));
        }
        const __m256i slots = _mm256_permute4x64_epi64(
            _mm256_castps_si256(_mm256_shuffle_ps(fours[0], fours[1], 0x88)), 0xd8);
        __m256i *bins = (void *)(buckets + r);
        _mm256_storeu_si256(bins, _mm256_add_epi32(_mm256_loadu_si256(bins), slots));
        const __m256i marks = _mm256_slli_epi32(_mm256_srlv_epi32(marked, slots), 31);
        mask[r / SF_LANES] = (uint8_t)_mm256_movemask_ps(_mm256_castsi256_ps(marks));
    }
    sf_min_max all = {INFINITY, -INFINITY};
    for (int lane = 0; lane < 4; lane++) {
        all.min = min[lane] < all.min ? min[lane] : all.min;
        all.max = max[lane] > all.max ? max[lane] : all.max;
    }
    return all;
}

sf_min_max sf_find_classes_avx2(const double *values, size_t padded, const sf_classes *classes,
                                int32_t *buckets, uint8_t *mask)
{
    sf_even_bins_avx2(values, padded, classes->first, classes->width, classes->inner, buckets);
    return classes->count == SF_FEW_SPLITTERS
               ? add_slots(values, padded, classes, LONGEST_QUARTER / 2, buckets, mask)
               : add_slots(values, padded, classes, LONGEST_QUARTER, buckets, mask);
}
