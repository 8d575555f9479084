#include <immintrin.h>

#include "kernels/sets.h"

/* 24 × 8 sums at a time. Each third of the work fetches a third of the rows that follow. */
void sf_subtract_panels_avx512(const double *a, const double *b, size_t depth, double *square)
{
    for (size_t first = 0; first < SF_PANEL; first += 8, square += (size_t)8 * SF_PANEL) {
        __m512d sums[8][3];
        for (size_t j = 0; j < 8; j++)
            for (size_t i = 0; i < 3; i++)
                sums[j][i] = _mm512_loadu_pd(square + j * SF_PANEL + 8 * i);
        for (size_t k = 0; k < depth; k++) {
            const size_t ahead = depth * (SF_PANEL + first) + 8 * k;
            _mm_prefetch(a + ahead, _MM_HINT_T1);
            _mm_prefetch(b + ahead, _MM_HINT_T1);
            __m512d own[3];
            for (size_t i = 0; i < 3; i++) own[i] = _mm512_loadu_pd(a + k * SF_PANEL + 8 * i);
#pragma GCC unroll 8
            for (size_t j = 0; j < 8; j++) {
                const __m512d other = _mm512_set1_pd(b[k * SF_PANEL + first + j]);
                for (size_t i = 0; i < 3; i++)
                    sums[j][i] = _mm512_fnmadd_pd(own[i], other, sums[j][i]);
            }
        }
        for (size_t j = 0; j < 8; j++)
            for (size_t i = 0; i < 3; i++)
                _mm512_storeu_pd(square + j * SF_PANEL + 8 * i, sums[j][i]);
    }
}
