#ifndef SF_KERNELS_GENERIC_COLUMNS_H
#define SF_KERNELS_GENERIC_COLUMNS_H

#include "kernels/generic/lanes.h"

/* So many columns share each load of the other operand. */
enum { COLUMN_GROUP = 4 };

SF_SPECIALISED void add_column_group(size_t width, sf_shifted_columns columns, size_t first,
                                     const double *factors, double *restrict sums)
{
    const double *values[COLUMN_GROUP];
    double shifts[COLUMN_GROUP], own[COLUMN_GROUP];
    for (size_t k = 0; k < width; k++) {
        values[k] = columns.values[first + k];
        shifts[k] = columns.shifts[first + k];
        own[k] = factors[first + k];
    }
    for (size_t r = 0; r < columns.padded; r += SF_LANES) {
#pragma omp simd
        for (size_t lane = 0; lane < SF_LANES; lane++) {
            double sum = sums[r + lane];
#pragma GCC unroll 4
            for (size_t k = 0; k < width; k++) sum += (values[k][r + lane] - shifts[k]) * own[k];
            sums[r + lane] = sum;
        }
    }
}

static inline void generic_add_columns(sf_shifted_columns columns, const double *factors,
                                       double *sums)
{
    size_t c = 0;
    for (; c + COLUMN_GROUP <= columns.count; c += COLUMN_GROUP)
        add_column_group(COLUMN_GROUP, columns, c, factors, sums);
    for (; c < columns.count; c++) add_column_group(1, columns, c, factors, sums);
}

SF_SPECIALISED void dot_column_group(size_t width, sf_shifted_columns columns, size_t first,
                                     const double *factors, double *dots)
{
    const double *values[COLUMN_GROUP];
    double shifts[COLUMN_GROUP], sums[COLUMN_GROUP][SF_LANES] = {{0}};
    for (size_t k = 0; k < width; k++) {
        values[k] = columns.values[first + k];
        shifts[k] = columns.shifts[first + k];
    }
    for (size_t r = 0; r < columns.padded; r += SF_LANES)
#pragma GCC unroll 4
        for (size_t k = 0; k < width; k++)
#pragma omp simd
            for (size_t lane = 0; lane < SF_LANES; lane++)
                sums[k][lane] += (values[k][r + lane] - shifts[k]) * factors[r + lane];
    for (size_t k = 0; k < width; k++) dots[first + k] = sum_lanes(sums[k]);
}

static inline void generic_dot_columns(sf_shifted_columns columns, const double *factors,
                                       double *dots)
{
    size_t c = 0;
    for (; c + COLUMN_GROUP <= columns.count; c += COLUMN_GROUP)
        dot_column_group(COLUMN_GROUP, columns, c, factors, dots);
    for (; c < columns.count; c++) dot_column_group(1, columns, c, factors, dots);
}

#endif
