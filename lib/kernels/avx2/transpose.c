#include <immintrin.h>

#include "kernels/generic/transpose.h"
#include "kernels/sets.h"

SF_SPECIALISED __m256d load_four(const char *elements, size_t size)
{
    return size == sizeof(double) ? _mm256_loadu_pd((const void *)elements)
                                  : _mm256_cvtps_pd(_mm_loadu_ps((const void *)elements));
}

SF_SPECIALISED void transpose_square(const char *rows, size_t row_bytes, double *columns,
                                     size_t column_stride, size_t size)
{
    const __m256d a = load_four(rows, size), b = load_four(rows + row_bytes, size);
    const __m256d c = load_four(rows + 2 * row_bytes, size);
    const __m256d d = load_four(rows + 3 * row_bytes, size);
    const __m256d ab_even = _mm256_unpacklo_pd(a, b), ab_odd = _mm256_unpackhi_pd(a, b);
    const __m256d cd_even = _mm256_unpacklo_pd(c, d), cd_odd = _mm256_unpackhi_pd(c, d);
    _mm256_storeu_pd(columns, _mm256_permute2f128_pd(ab_even, cd_even, 0x20));
    _mm256_storeu_pd(columns + column_stride, _mm256_permute2f128_pd(ab_odd, cd_odd, 0x20));
    _mm256_storeu_pd(columns + 2 * column_stride, _mm256_permute2f128_pd(ab_even, cd_even, 0x31));
    _mm256_storeu_pd(columns + 3 * column_stride, _mm256_permute2f128_pd(ab_odd, cd_odd, 0x31));
}

/* Eight rows at a time fill a whole cache line of each column. The edges go to the generic code. */
SF_SPECIALISED void transpose_squares(const char *rows, size_t row_bytes, size_t row_count,
                                      size_t column_count, double *columns, size_t column_stride,
                                      size_t size)
{
    const size_t whole_rows = row_count / 8 * 8, whole_columns = column_count / 4 * 4;
    for (size_t r = 0; r < whole_rows; r += 8)
        for (size_t c = 0; c < whole_columns; c += 4)
            for (size_t half = r; half < r + 8; half += 4)
                transpose_square(rows + half * row_bytes + c * size, row_bytes,
                                 columns + c * column_stride + half, column_stride, size);
    transpose(rows + whole_rows * row_bytes, row_bytes, row_count - whole_rows, whole_columns,
              columns + whole_rows, column_stride, size);
    if (whole_columns < column_count)
        transpose(rows + whole_columns * size, row_bytes, row_count, column_count - whole_columns,
                  columns + whole_columns * column_stride, column_stride, size);
}

void sf_transpose_f64_avx2(const char *rows, size_t row_bytes, size_t row_count,
                           size_t column_count, double *columns, size_t column_stride)
{
    transpose_squares(rows, row_bytes, row_count, column_count, columns, column_stride,
                      sizeof(double));
}

void sf_transpose_f32_avx2(const char *rows, size_t row_bytes, size_t row_count,
                           size_t column_count, double *columns, size_t column_stride)
{
    transpose_squares(rows, row_bytes, row_count, column_count, columns, column_stride,
                      sizeof(float));
}
