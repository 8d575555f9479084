#include <immintrin.h>

#include "kernels/generic/lanes.h"
#include "kernels/sets.h"

enum { VECTOR = 64, MOST_VECTORS = 16 };

static inline __mmask64 in_set(__mmask64 among, __m512i bins, const sf_step *step)
{
    const __m512i low = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)step->right[0])),
                  high = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)step->right[1]));
    /* A shuffle gives 0 where the index has its top bit, which picks the table. */
    const __m512i bytes =
        _mm512_shuffle_epi8(low, bins) | _mm512_shuffle_epi8(high, bins ^ _mm512_set1_epi8(-128));
    const __m512i bit =
        _mm512_shuffle_epi8(_mm512_set1_epi64((int64_t)UINT64_C(0x8040201008040201)),
                            _mm512_srli_epi16(bins, 4) & _mm512_set1_epi8(7));
    return _mm512_mask_test_epi8_mask(among, bytes, bit);
}

static inline __mmask64 in_run(__mmask64 among, __m512i bins, const sf_step *step)
{
    return _mm512_mask_cmplt_epu8_mask(among,
                                       _mm512_sub_epi8(bins, _mm512_set1_epi8((char)step->first)),
                                       _mm512_set1_epi8((char)step->span));
}

/* `held` is [vectors] labels, and then the newest label. */
SF_SPECIALISED void take_step(__mmask64 (*goes_right)(__mmask64, __m512i, const sf_step *),
                              const sf_step *step, const uint8_t *bins, size_t vectors,
                              __m512i *held)
{
    /* A tree reads more columns at once than the hardware follows. */
    for (size_t v = 0; step->is_first_use && v < vectors; v++)
        __builtin_prefetch(bins + (v + MOST_VECTORS) * VECTOR);
    const __m512i label = _mm512_set1_epi8((char)step->label);
    held[vectors] = _mm512_sub_epi8(held[vectors], _mm512_set1_epi8(-1));
#pragma GCC unroll 16
    for (size_t v = 0; v < vectors; v++) {
        const __mmask64 right = goes_right(_mm512_cmpeq_epi8_mask(held[v], label),
                                           _mm512_loadu_si512(bins + v * VECTOR), step);
        held[v] = _mm512_mask_mov_epi8(held[v], right, held[vectors]);
    }
}

/* The labels stay in registers through all the steps. */
SF_SPECIALISED void label_vectors(size_t vectors, const sf_step *step, const sf_step *end,
                                  const uint8_t *columns, size_t stride, uint8_t *labels)
{
    __m512i held[MOST_VECTORS + 1] = {0};
    while (step < end) {
        for (; step < end && step->span > 0; step++)
            take_step(in_run, step, columns + step->feature * stride, vectors, held);
        for (; step < end && step->span == 0; step++)
            take_step(in_set, step, columns + step->feature * stride, vectors, held);
    }
#pragma GCC unroll 16
    for (size_t v = 0; v < vectors; v++) _mm512_storeu_si512(labels + v * VECTOR, held[v]);
}

void sf_label_avx512(const sf_step *steps, size_t step_count, const uint8_t *columns, size_t stride,
                     size_t count, uint8_t *labels)
{
    _Static_assert(SF_LABEL_RUN % VECTOR == 0, "rows come in whole vectors");
    const sf_step *end = steps + step_count;
    size_t r = 0;
    for (; count - r >= (size_t)MOST_VECTORS * VECTOR; r += (size_t)MOST_VECTORS * VECTOR)
        label_vectors(MOST_VECTORS, steps, end, columns + r, stride, labels + r);
    for (; count - r >= (size_t)4 * VECTOR; r += (size_t)4 * VECTOR)
        label_vectors(4, steps, end, columns + r, stride, labels + r);
    for (; r < count; r += VECTOR) label_vectors(1, steps, end, columns + r, stride, labels + r);
}
