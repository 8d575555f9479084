/* The bytes of one number at a time, for both AVX2 and AVX-512. */
#ifndef SF_KERNELS_AVX_DIGITS_H
#define SF_KERNELS_AVX_DIGITS_H

#include <immintrin.h>

#include "kernels/generic/digits.h"

static inline __m256i load(const void *bytes)
{
    return _mm256_loadu_si256(bytes);
}

static inline uint32_t bits_of(__m256i flags)
{
    return (uint32_t)_mm256_movemask_epi8(flags);
}

static inline __m256i load_digits(const char *text)
{
    return _mm256_sub_epi8(load(text), _mm256_set1_epi8('0'));
}

static inline digit_bits classify_digits(const char *text, char mark)
{
    const __m256i values = load_digits(text), capped = _mm256_min_epu8(values, _mm256_set1_epi8(9));
    return (digit_bits){bits_of(_mm256_cmpeq_epi8(values, capped)),
                        bits_of(_mm256_cmpeq_epi8(values, _mm256_setzero_si256())),
                        bits_of(_mm256_cmpeq_epi8(load(text), _mm256_set1_epi8(mark))),
                        *text == '-'};
}

static inline __m256i last_bytes(unsigned count)
{
    static const int64_t ramp[] = {0, 0, 0, 0, -1, -1, -1, -1};
    return load((const char *)ramp + count);
}

/* The digits are lined up at the end of a vector, and neighbours are joined in three steps. */
static inline bool read_digits(const char *end, unsigned count, unsigned run, uint64_t *value)
{
    const __m256i joined =
        _mm256_blendv_epi8(load_digits(end - 33), load_digits(end - 32), last_bytes(run));
    const __m256i digits = _mm256_and_si256(joined, last_bytes(count));
    const __m256i twos = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    const __m256i fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(1 << 16 | 100));
    const __m128i packed =
        _mm_packus_epi32(_mm256_castsi256_si128(fours), _mm256_extracti128_si256(fours, 1));
    const __m128i eights = _mm_madd_epi16(packed, _mm_set1_epi32(1 << 16 | 10000));
    const uint64_t high = (uint64_t)_mm_cvtsi128_si64(eights);
    const uint64_t low = (uint64_t)_mm_extract_epi64(eights, 1), scale = 100000000;
    *value = ((high >> 32) * scale + (uint32_t)low) * scale + (low >> 32);
    return (high << 32 | high >> 32) < 1000;
}

#endif
