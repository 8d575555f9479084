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

/* The labels stay in registers through all the steps.  */
SF_SPECIALISED void label_vectors(size_t vectors, const sf_step *steps, size_t step_count,
                                  const uint8_t *columns, size_t stride, uint8_t *labels)
{
    __m256i held[MOST_VECTORS], next = _mm256_setzero_si256();
    for (size_t v = 0; v < vectors; v++) held[v] = next;
    for (const sf_step *step = steps; step < steps + step_count; step++) {
        const __m256i *bins = (const void *)(columns + step->feature * stride),
                      label = _mm256_set1_epi8((char)step->label);
        /* Offset by 128, since only signed bytes can be compared. */
        const __m256i first = _mm256_set1_epi8((char)(step->first ^ 128)),
                      span = _mm256_set1_epi8((char)(step->span ^ 128));
        next = _mm256_sub_epi8(next, _mm256_set1_epi8(-1));
        if (step->span > 0) {
#pragma GCC unroll 8
            for (size_t v = 0; v < vectors; v++) {
                const __m256i right =
                    _mm256_cmpgt_epi8(span, _mm256_sub_epi8(_mm256_loadu_si256(bins + v), first));
                held[v] = _mm256_blendv_epi8(
                    held[v], next, _mm256_and_si256(right, _mm256_cmpeq_epi8(held[v], label)));
            }
        } else {
#pragma GCC unroll 8
            for (size_t v = 0; v < vectors; v++)
                held[v] =
                    _mm256_blendv_epi8(held[v], next,
                                       _mm256_and_si256(in_set(_mm256_loadu_si256(bins + v), step),
                                                        _mm256_cmpeq_epi8(held[v], label)));
        }
    }
    for (size_t v = 0; v < vectors; v++) _mm256_storeu_si256((__m256i *)labels + v, held[v]);
}

void sf_label_avx2(const sf_step *steps, size_t step_count, const uint8_t *columns, size_t stride,
                   size_t count, uint8_t *labels)
{
    const size_t run = (size_t)MOST_VECTORS * VECTOR;
    size_t r = 0;
    for (; r + run <= count; r += run)
        label_vectors(MOST_VECTORS, steps, step_count, columns + r, stride, labels + r);
    for (; r < count; r += SF_LABEL_RUN)
        label_vectors(SF_LABEL_RUN / VECTOR, steps, step_count, columns + r, stride, labels + r);
}
