#include "kernels/avx/totals.h"
#include "kernels/generic/lanes.h"
#include "kernels/sets.h"

/* So many rows of four columns stay in the first-level cache, while the other columns stream. */
enum { RUN = 512 };

/* A panel that outgrows the second-level cache streams once for a whole band, which that holds. */
enum { CACHED_CELLS = 56 << 10, BAND = 48 };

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

/* Each streamed block meets the kept columns from `first` up to `end`. */
static inline void add_band(const double *run, size_t stride, size_t count, size_t first,
                            size_t end, double *gram, size_t columns)
{
    for (size_t i = first, height; i < columns; i += height) {
        height = columns - i > 4 || columns - i == 3 ? 3 : 2;
        for (size_t j = first; j < end && j < i + height; j += 4) {
            const double *streamed = run + i * stride, *kept = run + j * stride;
            if (height == 3)
                add_block(3, streamed, kept, stride, count, gram + i * columns + j, columns);
            else
                add_block(2, streamed, kept, stride, count, gram + i * columns + j, columns);
        }
    }
}

void sf_gram_avx2(const double *panel, size_t stride, size_t padded, size_t columns, double *gram)
{
    for (size_t first = 0; first < padded; first += RUN) {
        const size_t count = padded - first < RUN ? padded - first : RUN;
        if (columns * count <= CACHED_CELLS)
            for (size_t j = 0; j < columns; j += 4)
                add_band(panel + first, stride, count, j, j + 4, gram, columns);
        else
            for (size_t j = 0; j < columns; j += BAND)
                add_band(panel + first, stride, count, j, j + BAND, gram, columns);
    }
}
