#ifndef SF_KERNELS_GENERIC_TRANSPOSE_H
#define SF_KERNELS_GENERIC_TRANSPOSE_H

#include <string.h>

#include "kernels/generic/lanes.h"

SF_SPECIALISED double load_element(const char *element, size_t size)
{
    double wide;
    float narrow;
    memcpy(size == sizeof wide ? (void *)&wide : (void *)&narrow, element, size);
    return size == sizeof wide ? wide : narrow;
}

SF_SPECIALISED void transpose(const char *rows, size_t row_bytes, size_t row_count,
                              size_t column_count, double *restrict columns, size_t column_stride,
                              size_t size)
{
    if (row_bytes == size && column_count == 1) {
        for (size_t r = 0; r < row_count; r++) columns[r] = load_element(rows + r * size, size);
        return;
    }
    /* A few rows at a time, so that each cache line is fetched once. */
    for (size_t first = 0; first < row_count; first += SF_LANES) {
        const size_t end = first + SF_LANES < row_count ? first + SF_LANES : row_count;
        for (size_t c = 0; c < column_count; c++)
            for (size_t r = first; r < end; r++)
                columns[c * column_stride + r] =
                    load_element(rows + r * row_bytes + c * size, size);
    }
}

static inline void generic_transpose_f64(const char *rows, size_t row_bytes, size_t row_count,
                                         size_t column_count, double *columns, size_t column_stride)
{
    transpose(rows, row_bytes, row_count, column_count, columns, column_stride, sizeof(double));
}

static inline void generic_transpose_f32(const char *rows, size_t row_bytes, size_t row_count,
                                         size_t column_count, double *columns, size_t column_stride)
{
    transpose(rows, row_bytes, row_count, column_count, columns, column_stride, sizeof(float));
}

static inline void generic_widen_integers(const char *cells, size_t size, size_t count,
                                          double *restrict values)
{
    for (size_t r = 0; size == sizeof(int64_t) && r < count; r++) {
        int64_t cell;
        memcpy(&cell, cells + r * sizeof cell, sizeof cell);
        values[r] = (double)cell;
    }
    for (size_t r = 0; size == sizeof(int32_t) && r < count; r++) {
        int32_t cell;
        memcpy(&cell, cells + r * sizeof cell, sizeof cell);
        values[r] = cell;
    }
}

#endif
