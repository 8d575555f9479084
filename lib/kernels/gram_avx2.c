#include "kernels/generic/lanes.h"
#include "kernels/sets.h"
#include "kernels/totals_avx.h"

/* So many rows of four columns stay in the first-level cache, while the other columns stream. */
enum { RUN = 512 };

/* Up to 3 × 4 dot products at a time: 12 sums and 4 operands fill the 16 registers. */
SF_SPECIALISED void add_block(size_t height, const double *streamed, const double *kept,
                              size_t stride, size_t count, double *gram, size_t columns)
{
    __m256d sums[3][4] = {0};
    for (size_t r = 0; r < count; r += 4) {
        __m256d own[3];
        for (size_t a = 0; a < height; a++) own[a] = _mm256_loadu_pd(streamed + a * stride + r);
        for (size_t b = 0; b < 4; b++) {
            __m256d other = _mm256_loadu_pd(kept + b * stride + r);
            __asm__("" : "+x"(other)); /* or it is loaded anew for each product */
            for (size_t a = 0; a < height; a++)
                sums[a][b] = _mm256_fmadd_pd(own[a], other, sums[a][b]);
        }
    }
    for (size_t a = 0; a < height; a++) add_totals(sums[a], gram + a * columns);
}

void sf_gram_avx2(const double *panel, size_t stride, size_t padded, size_t columns, double *gram)
{
    for (size_t first = 0; first < padded; first += RUN) {
        const size_t count = padded - first < RUN ? padded - first : RUN;
        const double *run = panel + first;
        for (size_t j = 0; j < columns; j += 4) {
            size_t i = j;
            for (; columns - i > 4 || columns - i == 3; i += 3)
                add_block(3, run + i * stride, run + j * stride, stride, count,
                          gram + i * columns + j, columns);
            for (; i < columns; i += 2)
                add_block(2, run + i * stride, run + j * stride, stride, count,
                          gram + i * columns + j, columns);
        }
    }
}
