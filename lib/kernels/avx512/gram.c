#include "kernels/avx/totals.h"
#include "kernels/sets.h"

static inline __m256d add_halves(__m512d sums)
{
    return _mm256_add_pd(_mm512_castpd512_pd256(sums), _mm512_extractf64x4_pd(sums, 1));
}

/* 4 × 4 dot products at a time. Columns i stay in the first-level cache while columns j stream. */
void sf_gram_avx512(const double *panel, size_t stride, size_t padded, size_t columns, double *gram)
{
    for (size_t i = 0; i < columns; i += 4) {
        for (size_t j = 0; j <= i; j += 4) {
            __m512d sums[4][4] = {0};
            for (size_t r = 0; r < padded; r += 8)
                for (size_t a = 0; a < 4; a++)
                    for (size_t b = 0; b < 4; b++)
                        sums[a][b] = _mm512_fmadd_pd(_mm512_loadu_pd(&panel[(i + a) * stride + r]),
                                                     _mm512_loadu_pd(&panel[(j + b) * stride + r]),
                                                     sums[a][b]);
            for (size_t a = 0; a < 4; a++) {
                __m256d halves[4];
                for (size_t b = 0; b < 4; b++) halves[b] = add_halves(sums[a][b]);
                add_totals(halves, &gram[(i + a) * columns + j]);
            }
        }
    }
}
