#include <immintrin.h>

#include "kernels/sets.h"

/* 12 × 4 sums and their 4 operands fill the 16 registers. It fetches `depth` lines from `ahead`. */
static inline void subtract_part(const double *a, const double *b, size_t depth, double *square,
                                 const double *ahead)
{
    __m256d sums[4][3];
    for (size_t j = 0; j < 4; j++)
        for (size_t i = 0; i < 3; i++) sums[j][i] = _mm256_loadu_pd(square + j * SF_PANEL + 4 * i);
    for (size_t k = 0; k < depth; k++) {
        _mm_prefetch(ahead + 8 * k, _MM_HINT_T1);
        __m256d own[3];
        for (size_t i = 0; i < 3; i++) own[i] = _mm256_loadu_pd(a + k * SF_PANEL + 4 * i);
        for (size_t j = 0; j < 4; j++) {
            const __m256d other = _mm256_set1_pd(b[k * SF_PANEL + j]);
            for (size_t i = 0; i < 3; i++) sums[j][i] = _mm256_fnmadd_pd(own[i], other, sums[j][i]);
        }
    }
    for (size_t j = 0; j < 4; j++)
        for (size_t i = 0; i < 3; i++) _mm256_storeu_pd(square + j * SF_PANEL + 4 * i, sums[j][i]);
}

void sf_subtract_panels_avx2(const double *a, const double *b, size_t depth, double *square)
{
    for (size_t i = 0; i < SF_PANEL; i += 12)
        for (size_t j = 0; j < SF_PANEL; j += 4)
            subtract_part(a + i, b + j, depth, square + j * SF_PANEL + i,
                          (i ? b : a) + depth * (SF_PANEL + j / 8 * 8));
}
