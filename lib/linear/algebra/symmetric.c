#include "linear/algebra/symmetric.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

/* Bands of rows are dealt out to a fixed number of partial products. */
enum { BAND = SF_LANES, PARTS = 8 };

/* What lies left of the band's diagonal square counts for its mirror image too. */
static void add_band(const sf_kernels *kernels, size_t order, const double *matrix, size_t first,
                     const double *vector, double *sums)
{
    static const double no_shifts[BAND];
    const size_t count = sf_min(BAND, order - first);
    const double *rows[BAND];
    for (size_t i = 0; i < count; i++) rows[i] = matrix + (first + i) * order;
    const sf_shifted_columns left = {rows, no_shifts, count, first};
    kernels->dot_columns(left, vector, sums + first);
    kernels->add_columns(left, vector + first, sums);
    for (size_t i = 0; i < count; i++)
        for (size_t j = first; j < first + count; j++) sums[first + i] += rows[i][j] * vector[j];
}

void sf_symmetric_multiply(const sf_kernels *kernels, size_t threads, size_t order,
                           const double *matrix, const double *vector, double *product)
{
    const size_t stride = sf_round_up(order, SF_LANES);
    double *parts = sf_alloc_aligned(PARTS * stride, sizeof *parts);
#pragma omp parallel for num_threads(threads)
    for (size_t part = 0; part < PARTS; part++)
        for (size_t first = part * BAND; first < order; first += (size_t)PARTS * BAND)
            add_band(kernels, order, matrix, first, vector, parts + part * stride);
    memcpy(product, parts, order * sizeof *product);
    for (size_t part = 1; part < PARTS; part++)
        for (size_t i = 0; i < order; i++) product[i] += parts[part * stride + i];
    free(parts);
}
