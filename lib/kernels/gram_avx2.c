#include "kernels/sets.h"
#include "kernels/totals_avx.h"

/* 2 × 4 dot products at a time: 8 sums and 6 operands fit the 16 registers. */
void sf_gram_avx2(const double *panel, size_t stride, size_t padded, size_t columns, double *gram)
{
    for (size_t i = 0; i < columns; i += 2) {
        for (size_t j = 0; j <= i; j += 4) {
            __m256d sums[2][4] = {0};
            for (size_t r = 0; r < padded; r += 4)
                for (size_t a = 0; a < 2; a++)
                    for (size_t b = 0; b < 4; b++)
                        sums[a][b] = _mm256_fmadd_pd(_mm256_loadu_pd(&panel[(i + a) * stride + r]),
                                                     _mm256_loadu_pd(&panel[(j + b) * stride + r]),
                                                     sums[a][b]);
            for (size_t a = 0; a < 2; a++) add_totals(sums[a], &gram[(i + a) * columns + j]);
        }
    }
}
