#include <immintrin.h>

#include "kernels/generic/lanes.h"
#include "kernels/sets.h"

/* A search waits for each of its steps, so a group of vectors takes them side by side. */
enum { MOST_LEVELS = 5, GROUP = 8 };

typedef struct {
    /* A binary search among the pairs of slots, and then within a pair. Level k has the splitter
     * that it tests for each pair from which it may start. */
    __m512d levels[MOST_LEVELS][2];
    __m512d lowest, highest, scale, origin, missing;
    __m512i marked;
    __m512d min, max;
} search;

SF_SPECIALISED search start_search(const sf_classes *classes, int levels)
{
    /* Adding 1.5·2⁵², and rounding down, leaves the floor in the low bits. */
    const double first = classes->first, width = classes->width, rounder = 0x1.8p52;
    search self = {.lowest = _mm512_set1_pd((first - 1) * width),
                   .highest = _mm512_set1_pd((first + classes->inner) * width),
                   .scale = _mm512_set1_pd(1 / width),
                   .origin = _mm512_set1_pd(rounder - (first - 1)),
                   .missing = _mm512_set1_pd(rounder + classes->inner + 2),
                   .marked = _mm512_set1_epi32((int32_t)classes->marked),
                   .min = _mm512_set1_pd(INFINITY),
                   .max = _mm512_set1_pd(-INFINITY)};
    for (size_t half = 0; half < 2; half++) {
        const double *own = classes->splitters + half * 2 * SF_LANES;
        const __m512d lower = _mm512_loadu_pd(own),
                      upper = _mm512_maskz_loadu_pd(half ? 0x7f : 0xff, own + SF_LANES);
#pragma GCC unroll 5
        for (int k = 0; k < levels; k++) {
            const __m512i tested = _mm512_add_epi64(_mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14),
                                                    _mm512_set1_epi64((1 << (levels - 1 - k)) - 1));
            self.levels[k][half] = _mm512_permutex2var_pd(lower, tested, upper);
        }
    }
    return self;
}

SF_SPECIALISED __m512i descend(const search *self, int levels, int k, __m512i found, __m512d x)
{
    const __m512d *level = self->levels[k];
    const __m512d tested = k == 0 ? _mm512_set1_pd(level[0][0])
                           : levels < MOST_LEVELS
                               ? _mm512_permutexvar_pd(found, level[0])
                               : _mm512_permutex2var_pd(level[0], found, level[1]);
    const bool is_last = k == levels - 1;
    if (is_last) found = _mm512_add_epi64(found, found);
    return _mm512_mask_add_epi64(found, _mm512_cmp_pd_mask(x, tested, _CMP_NLT_UQ), found,
                                 _mm512_set1_epi64(is_last ? 1 : 1 << (levels - 2 - k)));
}

/* A minimum or maximum with NaN is its second operand. */
static inline __m512i bins_of(search *self, __m512d x)
{
    self->min = _mm512_min_pd(x, self->min);
    self->max = _mm512_max_pd(x, self->max);
    const __m512d inside = _mm512_min_pd(self->highest, _mm512_max_pd(self->lowest, x));
    const __m512d bins = _mm512_fmadd_round_pd(inside, self->scale, self->origin,
                                               _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
    return _mm512_castpd_si512(_mm512_min_pd(bins, self->missing));
}

static inline __m512i low_halves(__m512i a, __m512i b)
{
    return _mm512_permutex2var_epi32(
        a, _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30), b);
}

/* For one vector, or an even number of them. */
SF_SPECIALISED void find_group(search *self, int levels, size_t count, const double *values,
                               int32_t *buckets, uint8_t *mask)
{
    __m512d x[GROUP];
    __m512i slots[GROUP] = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) x[i] = _mm512_loadu_pd(values + i * SF_LANES);
#pragma GCC unroll 5
    for (int k = 0; k < levels; k++)
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++) slots[i] = descend(self, levels, k, slots[i], x[i]);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i += 2) {
        const size_t next = count > 1 ? i + 1 : i;
        const __m512i both = low_halves(slots[i], slots[next]);
        const __m512i bins = low_halves(bins_of(self, x[i]), bins_of(self, x[next]));
        _mm512_mask_storeu_epi32(buckets + i * SF_LANES, count > 1 ? 0xffff : 0xff,
                                 _mm512_add_epi32(bins, both));
        const uint16_t marks =
            _mm512_test_epi32_mask(_mm512_srlv_epi32(self->marked, both), _mm512_set1_epi32(1));
        memcpy(mask + i, &marks, count > 1 ? 2 : 1);
    }
}

SF_SPECIALISED sf_min_max find_classes(const double *values, size_t padded,
                                       const sf_classes *classes, int levels, int32_t *buckets,
                                       uint8_t *mask)
{
    search self = start_search(classes, levels);
    size_t r = 0;
    for (const size_t step = (size_t)GROUP * SF_LANES; r + step <= padded; r += step)
        find_group(&self, levels, GROUP, values + r, buckets + r, mask + r / SF_LANES);
    for (; r < padded; r += SF_LANES)
        find_group(&self, levels, 1, values + r, buckets + r, mask + r / SF_LANES);
    return (sf_min_max){_mm512_reduce_min_pd(self.min), _mm512_reduce_max_pd(self.max)};
}

sf_min_max sf_find_classes_avx512(const double *values, size_t padded, const sf_classes *classes,
                                  int32_t *buckets, uint8_t *mask)
{
    return classes->count == SF_FEW_SPLITTERS
               ? find_classes(values, padded, classes, MOST_LEVELS - 1, buckets, mask)
               : find_classes(values, padded, classes, MOST_LEVELS, buckets, mask);
}
