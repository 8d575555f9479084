#include "kernels/avx/totals.h"
#include "kernels/generic/lanes.h"
#include "kernels/sets.h"

/* So many rows of a block's columns stay in the first-level cache. A band of columns shares each
 * pass over those before it, which a wide panel must fetch from beyond the second level. */
enum { RUN = 512, BAND = 12 };

typedef struct {
    const double *values;
    size_t stride, rows, columns;
    double *gram;
} run;

static inline __m256d add_halves(__m512d sums)
{
    return _mm256_add_pd(_mm512_castpd512_pd256(sums), _mm512_extractf64x4_pd(sums, 1));
}

/* The dot products of `height` columns from i with four from j. */
SF_SPECIALISED void add_block(const run *self, size_t i, size_t height, size_t j, bool is_diagonal)
{
    const size_t stride = self->stride;
    const double *down = self->values + i * stride, *across = self->values + j * stride;
    __m512d sums[BAND / 2][4] = {0};
    for (size_t r = 0; r < self->rows; r += SF_LANES) {
        __m512d others[4];
        for (size_t b = 0; b < 4; b++) others[b] = _mm512_loadu_pd(across + b * stride + r);
#pragma GCC unroll 6
        for (size_t a = 0; a < height; a++) {
            __m512d own = _mm512_loadu_pd(down + a * stride + r);
            __asm__("" : "+v"(own)); /* or it is loaded anew for each product */
#pragma GCC unroll 4
            for (size_t b = 0; b < 4; b++)
                if (!is_diagonal || b <= a)
                    sums[a][b] = _mm512_fmadd_pd(own, others[b], sums[a][b]);
        }
    }
#pragma GCC unroll 6
    for (size_t a = 0; a < height; a++) {
        __m256d halves[4];
        for (size_t b = 0; b < 4; b++) halves[b] = add_halves(sums[a][b]);
        add_totals(halves, self->gram + (i + a) * self->columns + j);
    }
}

/* The products of the columns from `first` up to `end` with each other. */
static void add_triangle(const run *self, size_t first, size_t end)
{
    for (size_t i = first; i < end; i += 4) {
        for (size_t j = first; j < i; j += 4) add_block(self, i, 4, j, false);
        add_block(self, i, 4, i, true);
    }
}

void sf_gram_avx512(const double *panel, size_t stride, size_t padded, size_t columns, double *gram)
{
    for (size_t first = 0; first < padded; first += RUN) {
        run self = {panel + first, stride, padded - first < RUN ? padded - first : RUN, columns,
                    NULL};
        self.gram = gram;
        add_triangle(&self, 0, columns % BAND);
        for (size_t band = columns % BAND; band < columns; band += BAND) {
            for (size_t j = 0; j < band; j += 4)
                for (size_t i = band; i < band + BAND; i += BAND / 2)
                    add_block(&self, i, BAND / 2, j, false);
            add_triangle(&self, band, band + BAND);
        }
    }
}
