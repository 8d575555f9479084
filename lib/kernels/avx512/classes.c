#include <immintrin.h>

#include "kernels/generic/lanes.h"
#include "kernels/sets.h"

enum { MOST_LEVELS = 5, PAIRS = (SF_MOST_SPLITTERS + 1) / 2 };

/* A binary search among the pairs of slots, and then within a pair. Level k has the splitter that
 * it tests for each pair from which it may start. */
typedef struct {
    __m512d levels[MOST_LEVELS][2];
} search_tree;

static search_tree plant(const sf_classes *classes, int levels)
{
    search_tree tree = {0};
    for (int k = 0; k < levels; k++) {
        const size_t reach = (size_t)1 << (levels - 1 - k);
        double tested[PAIRS] = {0};
        for (size_t slot = 0; slot < classes->count; slot += 2 * reach)
            tested[slot / 2] = classes->splitters[slot + reach - 1];
        memcpy(tree.levels[k], tested, sizeof tested);
    }
    return tree;
}

SF_SPECIALISED __m512i find_slots(const search_tree *tree, int levels, __m512d x)
{
    __m512i found = _mm512_setzero_si512();
#pragma GCC unroll 5
    for (int k = 0; k < levels; k++) {
        const __m512d *level = tree->levels[k];
        const __m512d tested = k == 0 ? _mm512_set1_pd(level[0][0])
                               : levels < MOST_LEVELS
                                   ? _mm512_permutexvar_pd(found, level[0])
                                   : _mm512_permutex2var_pd(level[0], found, level[1]);
        if (k == levels - 1) found = _mm512_add_epi64(found, found);
        found =
            _mm512_mask_add_epi64(found, _mm512_cmp_pd_mask(x, tested, _CMP_NLT_UQ), found,
                                  _mm512_set1_epi64(k < levels - 1 ? 1 << (levels - 2 - k) : 1));
    }
    return found;
}

SF_SPECIALISED sf_min_max classify(const double *values, size_t padded, const sf_classes *classes,
                                   int levels, int32_t *buckets, uint8_t *mask)
{
    const search_tree tree = plant(classes, levels);
    const double first = classes->first, width = classes->width;
    const __m512d lowest = _mm512_set1_pd((first - 1) * width),
                  highest = _mm512_set1_pd((first + classes->inner) * width);
    /* Adding 1.5·2⁵², and rounding down, leaves the floor in the low bits. */
    const __m512d scale = _mm512_set1_pd(1 / width),
                  origin = _mm512_set1_pd(0x1.8p52 - (first - 1));
    const __m512i marked = _mm512_set1_epi64(classes->marked), one = _mm512_set1_epi64(1),
                  missing = _mm512_set1_epi64(sf_missing_class(classes));
    __m512d min = _mm512_set1_pd(INFINITY), max = _mm512_set1_pd(-INFINITY);
    for (size_t r = 0; r < padded; r += SF_LANES) {
        const __m512d x = _mm512_loadu_pd(values + r);
        min = _mm512_min_pd(x, min);
        max = _mm512_max_pd(x, max);
        const __m512d bins =
            _mm512_fmadd_round_pd(_mm512_min_pd(_mm512_max_pd(x, lowest), highest), scale, origin,
                                  _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
        const __m512i slots = find_slots(&tree, levels, x);
        const __m512i sums = _mm512_mask_add_epi64(missing, _mm512_cmp_pd_mask(x, x, _CMP_ORD_Q),
                                                   _mm512_castpd_si512(bins), slots);
        _mm256_storeu_si256((void *)(buckets + r), _mm512_cvtepi64_epi32(sums));
        mask[r / SF_LANES] = _mm512_test_epi64_mask(_mm512_srlv_epi64(marked, slots), one);
    }
    return (sf_min_max){_mm512_reduce_min_pd(min), _mm512_reduce_max_pd(max)};
}

sf_min_max sf_find_classes_avx512(const double *values, size_t padded, const sf_classes *classes,
                                  int32_t *buckets, uint8_t *mask)
{
    return classes->count == SF_FEW_SPLITTERS
               ? classify(values, padded, classes, MOST_LEVELS - 1, buckets, mask)
               : classify(values, padded, classes, MOST_LEVELS, buckets, mask);
}
