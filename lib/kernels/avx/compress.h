/* Brings the chosen ones of four 64-bit items to the front, for the AVX2 kernels. */
#ifndef SF_KERNELS_AVX_COMPRESS_H
#define SF_KERNELS_AVX_COMPRESS_H

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

/* For each choice among four items, the halves that bring the chosen to the front. */
static const _Alignas(32) int32_t orders[16][8] = {
    {0, 1, 0, 1, 0, 1, 0, 1}, {0, 1, 0, 1, 0, 1, 0, 1}, {2, 3, 0, 1, 0, 1, 0, 1},
    {0, 1, 2, 3, 0, 1, 0, 1}, {4, 5, 0, 1, 0, 1, 0, 1}, {0, 1, 4, 5, 0, 1, 0, 1},
    {2, 3, 4, 5, 0, 1, 0, 1}, {0, 1, 2, 3, 4, 5, 0, 1}, {6, 7, 0, 1, 0, 1, 0, 1},
    {0, 1, 6, 7, 0, 1, 0, 1}, {2, 3, 6, 7, 0, 1, 0, 1}, {0, 1, 2, 3, 6, 7, 0, 1},
    {4, 5, 6, 7, 0, 1, 0, 1}, {0, 1, 4, 5, 6, 7, 0, 1}, {2, 3, 4, 5, 6, 7, 0, 1},
    {0, 1, 2, 3, 4, 5, 6, 7},
};

/* Stores a whole register, of which the next call overwrites the rest. */
static inline size_t append_four(__m256i items, unsigned chosen, void *list)
{
    _mm256_storeu_si256(
        list, _mm256_permutevar8x32_epi32(items, _mm256_load_si256((const void *)orders[chosen])));
    return (size_t)__builtin_popcount(chosen);
}

#endif
