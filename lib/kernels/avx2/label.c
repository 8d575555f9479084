#include <immintrin.h>

#include "kernels/generic/lanes.h"
#include "kernels/sets.h"

enum { VECTOR = 32, MOST_VECTORS = 8 };

static inline __m256i in_set(__m256i bins, const sf_step *step)
{
    const __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)step->right[0])),
                  high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)step->right[1]));
    /* A shuffle gives 0 where the index has its top bit, which picks the table. */
    const __m256i bytes =
        _mm256_or_si256(_mm256_shuffle_epi8(low, bins),
                        _mm256_shuffle_epi8(high, _mm256_xor_si256(bins, _mm256_set1_epi8(-128))));
    const __m256i bit =
        _mm256_shuffle_epi8(_mm256_set1_epi64x((int64_t)UINT64_C(0x8040201008040201)),
                            _mm256_and_si256(_mm256_srli_epi16(bins, 4), _mm256_set1_epi8(7)));
    return _mm256_cmpeq_epi8(_mm256_and_si256(bytes, bit), bit);
}

/* Offset by 128, since only signed bytes can be compared. */
static inline __m256i in_run(__m256i bins, const sf_step *step)
{
    const __m256i offset = _mm256_set1_epi8(-128);
    return _mm256_cmpgt_epi8(
        _mm256_xor_si256(_mm256_set1_epi8((char)step->span), offset),
        _mm256_sub_epi8(bins, _mm256_xor_si256(_mm256_set1_epi8((char)step->first), offset)));
}

/* `held` is [vectors] labels, and then the newest label. */
SF_SPECIALISED void take_step(__m256i (*goes_right)(__m256i, const sf_step *), const sf_step *step,
                              const uint8_t *bins, size_t vectors, __m256i *held)
{
    /* A tree reads more columns at once than the hardware follows. */
    for (size_t v = 0; step->is_first_use && v < vectors; v += 2)
        __builtin_prefetch(bins + (v + (size_t)2 * MOST_VECTORS) * VECTOR);
    const __m256i label = _mm256_set1_epi8((char)step->label);
    held[vectors] = _mm256_sub_epi8(held[vectors], _mm256_set1_epi8(-1));
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++) {
        const __m256i right =
            goes_right(_mm256_loadu_si256((const void *)(bins + v * VECTOR)), step);
        held[v] = _mm256_blendv_epi8(held[v], held[vectors],
                                     _mm256_and_si256(right, _mm256_cmpeq_epi8(held[v], label)));
    }
}

/* The labels stay in registers through all the steps. Each kind of step has a loop of its own, or
 * the compiler computes what they share ahead of the branch, and runs out of registers. */
SF_SPECIALISED void label_vectors(size_t vectors, const sf_step *step, const sf_step *end,
                                  const uint8_t *columns, size_t stride, uint8_t *labels)
{
    __m256i held[MOST_VECTORS + 1] = {0};
    while (step < end) {
        for (; step < end && step->span > 0; step++)
            take_step(in_run, step, columns + step->feature * stride, vectors, held);
        for (; step < end && step->span == 0; step++)
            take_step(in_set, step, columns + step->feature * stride, vectors, held);
    }
    for (size_t v = 0; v < vectors; v++) _mm256_storeu_si256((__m256i *)labels + v, held[v]);
}

void sf_label_avx2(const sf_step *steps, size_t step_count, const uint8_t *columns, size_t stride,
                   size_t count, uint8_t *labels)
{
    const size_t run = (size_t)MOST_VECTORS * VECTOR;
    size_t r = 0;
    for (; r + run <= count; r += run)
        label_vectors(MOST_VECTORS, steps, steps + step_count, columns + r, stride, labels + r);
    for (; r < count; r += SF_LABEL_RUN)
        label_vectors(SF_LABEL_RUN / VECTOR, steps, steps + step_count, columns + r, stride,
                      labels + r);
}
