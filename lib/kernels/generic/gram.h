#ifndef SF_KERNELS_GENERIC_GRAM_H
#define SF_KERNELS_GENERIC_GRAM_H

#include <math.h>

#include "kernels/generic/lanes.h"

static inline double generic_sum_sizes(const double *values, size_t padded)
{
    enum { WIDTH = 2 * SF_LANES };
    double sums[WIDTH] = {0};
    const size_t first = padded % WIDTH;
    for (size_t r = 0; r < first; r++) sums[r] = fabs(values[r]);
    for (size_t r = first; r < padded; r += WIDTH)
#pragma omp simd
        for (size_t lane = 0; lane < WIDTH; lane++) sums[lane] += fabs(values[r + lane]);
    return sum_lanes(sums) + sum_lanes(sums + SF_LANES);
}

static inline void generic_track_largest(const double *values, size_t padded,
                                         double *restrict largest)
{
    for (size_t r = 0; r < padded; r++) {
        const double size = isnan(values[r]) ? INFINITY : fabs(values[r]);
        largest[r] = size > largest[r] ? size : largest[r];
    }
}

static inline void generic_centre(const double *values, const double *factors, size_t padded,
                                  double shift, double *out)
{
    for (size_t first = 0; first < padded; first += SF_LANES) {
#pragma omp simd
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            const size_t r = first + lane;
            const double centred = (values[r] - shift) * factors[r];
            out[r] = factors[r] == 0 ? 0 : centred;
        }
    }
}

/* Two doubles: the width of SSE2 and NEON. */
typedef double gram_vector __attribute__((vector_size(16), aligned(8), may_alias));

static inline void generic_gram(const double *panel, size_t stride, size_t padded, size_t columns,
                                double *gram)
{
    for (size_t i = 0; i < columns; i += 2) {
        for (size_t j = 0; j <= i; j += SF_GRAM_BLOCK) {
            gram_vector sums[2][SF_GRAM_BLOCK] = {0};
            for (size_t r = 0; r < padded; r += 2)
                for (size_t a = 0; a < 2; a++)
                    for (size_t b = 0; b < SF_GRAM_BLOCK; b++)
                        sums[a][b] += *(const gram_vector *)&panel[(i + a) * stride + r] *
                                      *(const gram_vector *)&panel[(j + b) * stride + r];
            for (size_t a = 0; a < 2; a++)
                for (size_t b = 0; b < SF_GRAM_BLOCK; b++)
                    gram[(i + a) * columns + j + b] += sums[a][b][0] + sums[a][b][1];
        }
    }
}

static inline void generic_subtract_panels(const double *a, const double *b, size_t depth,
                                           double *square)
{
    for (size_t j = 0; j < SF_PANEL; j++, square += SF_PANEL) {
        gram_vector sums[SF_PANEL / 2];
        for (size_t i = 0; i < SF_PANEL / 2; i++) sums[i] = ((gram_vector *)square)[i];
        for (size_t k = 0; k < depth; k++)
            for (size_t i = 0; i < SF_PANEL / 2; i++)
                sums[i] -= ((const gram_vector *)(a + k * SF_PANEL))[i] * b[k * SF_PANEL + j];
        for (size_t i = 0; i < SF_PANEL / 2; i++) ((gram_vector *)square)[i] = sums[i];
    }
}

#endif
